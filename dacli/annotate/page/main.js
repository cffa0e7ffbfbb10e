// Which screen shows, undo, and the keys that work everywhere.

class App {
  constructor() {
    this.store = new Store(() => this.showStatus());
    this.asking = task.oneBit ? new Grid(this) : new Single(this);
    this.review = new Review(this);
    this.steps = this.asking.steps;
    this.position = -1;
    // Answers from before a reload can be undone too, last first.
    this.history = this.steps
      .map((step) => step.filter((number) => this.store.answers[number]))
      .filter((step) => step.length)
      .map((step) => step.map((number) => [number, null]));

    $("undo").onclick = () => this.undo();
    $("overview").onclick = () => this.toggleReview();
    $("trouble").oncancel = (event) => event.preventDefault();
    document.addEventListener("keydown", (event) => this.press(event) && event.preventDefault());
    document.addEventListener("click", () => this.screen === this.asking && this.asking.focus());
    // The second half of a double click would land on an image that nobody has seen.
    const once = (event) => {
      if (event.detail > 1 && !$("undo").contains(event.target)) event.stopPropagation();
    };
    document.addEventListener("click", once, { capture: true });
    window.onstorage = () => {
      if (task.served) return;
      this.store.recall(); // the same file is open in another tab
      if (this.screen === this.review) this.open(this.review);
      else this.showStatus();
    };
    window.onbeforeunload = (event) => {
      if (this.store.forgetful && this.store.unsaved.size) event.preventDefault();
    };
    if (task.finished) return void this.end();
    this.advance();
    this.store.save();
  }

  open(screen, step) {
    this.screen = screen;
    for (const main of document.querySelectorAll("main")) main.hidden = main.id !== screen.id;
    screen.show?.(step);
    this.showStatus();
  }

  go(position) {
    this.position = position;
    this.open(this.asking, this.steps[position]);
    const coming = this.steps[position + 1] ?? [];
    this.preloaded = coming.map((number) => element("img", { src: task.questions[number].image }));
  }

  visit(number) {
    this.go(this.steps.findIndex((step) => step.includes(number)));
  }

  move(by) {
    if (this.position + by in this.steps) this.go(this.position + by);
  }

  // To the next step that still lacks an answer, or else to the review.
  advance() {
    const lacking = (step) => step.some((number) => !this.store.answers[number]);
    const later = this.steps.findIndex((step, at) => at >= this.position && lacking(step));
    const next = later < 0 ? this.steps.findIndex(lacking) : later;
    if (next < 0) this.open(this.review);
    else this.go(next);
  }

  toggleReview() {
    if (this.screen === this.review) this.go(Math.max(this.position, 0));
    else this.open(this.review);
  }

  record(changes) {
    if (!changes.length) return;
    this.history.push(changes.map(([number]) => [number, this.store.answers[number]]));
    this.store.set(changes);
    $("last").textContent = `Last: ${inWords(changes[0][1])}`;
  }

  undo() {
    const before = this.history.pop();
    if (!before) return;
    this.store.set(before);
    $("last").textContent = "Undone";
    this.visit(before[0][0]);
  }

  async finish() {
    if (task.served) {
      this.open({ id: "end", closed: true });
      $("outcome").textContent = "Saving…";
      await this.store.save(true); // dacli skips the rest itself, since another tab may have some
      return this.end();
    }
    this.record(this.store.open.map((number) => [number, { skipped: true }]));
    this.store.download();
    this.open({ id: "end" });
    $("outcome").textContent = "Send the downloaded answers.json to whoever sent you this page.";
  }

  async end() {
    this.open({ id: "end", closed: true });
    if (task.roundsFollow) {
      $("outcome").textContent = "The model is learning. The next round will appear here.";
      try {
        while ((await (await fetch("state")).text()) === "finished") {
          await new Promise((resume) => setTimeout(resume, 500));
        }
        return location.reload();
      } catch {} // dacli has exited
    }
    $("outcome").textContent = "Your answers are saved, and you can close this tab.";
  }

  showStatus() {
    const { open, unsaved, problem, forgetful } = this.store;
    const done = numbers.length - open.length;
    Object.assign($("progress"), { max: numbers.length, value: done });
    $("count").textContent = `${done} of ${numbers.length}`;
    const kept = forgetful ? "Not kept: download before you close" : "Kept in this browser";
    $("saved").textContent = !task.served ? kept : unsaved.size ? "Saving…" : "Saved";
    $("overview").disabled = Boolean(this.screen?.closed);
    $("undo").disabled = $("overview").disabled || !this.history.length;
    $("cause").textContent = problem;
    if (!problem) $("trouble").close();
    else if (!$("trouble").open) $("trouble").showModal();
  }

  press(event) {
    const { key, target } = event;
    if (this.store.problem || this.screen.closed || event.isComposing || event.altKey) return false;
    if (event.ctrlKey || event.metaKey) {
      const ready = this.screen === this.review && !this.store.open.length;
      if (event.repeat || event.shiftKey) return false;
      if (key === "Enter" && ready) this.finish();
      else if (key.toLowerCase() === "z") this.undo();
      else return false;
      return true;
    }
    // A focused button takes these itself, but not from a key that is still held down.
    if (target.tagName === "BUTTON" && (key === "Enter" || key === " ")) return event.repeat;
    if (this.screen.press?.(event)) return true;
    if (key === "Escape") this.toggleReview();
    return key === "Escape";
  }
}

new App();
