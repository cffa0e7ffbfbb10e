// One image at a time, and its class.

const MOST_CHOICES = 100;
const NO_MATCH = task.served
  ? "No such class. To add it, stop dacli and run it again with --new-class NAME."
  : "No such class. Skip this image, and tell whoever sent you the page.";

class Single {
  id = "single";
  steps = numbers.map((number) => [number]);
  viewer = new Viewer($("picture"));
  rows = new Map();
  // With classes such as "3", that key must not mean the third guess.
  digitsAnswer = !task.classes.some((name) => /^\d+$/.test(name));

  constructor(app) {
    this.app = app;
    $("search").oninput = () => this.list();
    $("skip").onclick = () => this.answer({ skipped: true });
  }

  show([number]) {
    this.number = number;
    const question = task.questions[number];
    const given = this.app.store.answers[number];
    this.viewer.show(question);
    $("file").textContent = `${number + 1}. ${question.id}${given ? ` · ${inWords(given)}` : ""}`;
    $("search").value = "";
    this.list();
    this.focus();
  }

  focus() {
    if (matchMedia("(hover: hover)").matches) $("search").focus(); // or a phone's keyboard opens
  }

  list() {
    const typed = $("search").value;
    const chances = new Map(task.questions[this.number].top);
    const ordered = [...new Set([...chances.keys(), ...task.classes])];
    const found = typed ? matching(ordered, typed) : ordered;
    const given = this.app.store.answers[this.number]?.label;
    this.shown = found.length ? found.slice(0, MOST_CHOICES) : resembling(typed);
    this.keyed = typed || !this.digitsAnswer ? 0 : found.length <= 9 ? found.length : chances.size;
    const rows = this.shown.map((name, place) => {
      const row = this.row(name);
      const [key, , chance] = row.children;
      key.textContent = place < this.keyed ? place + 1 : "";
      chance.textContent = chances.has(name) ? `${Math.round(100 * chances.get(name))}%` : "";
      row.classList.toggle("given", name === given);
      return row;
    });
    $("choices").replaceChildren(...rows);
    $("choices").scrollTop = 0;
    $("digits").hidden = !this.keyed;
    $("last-digit").textContent = this.keyed;
    const more = found.length - this.shown.length;
    $("rest").textContent = !found.length ? NO_MATCH : more ? `Type to find ${more} more.` : "";
    // Enter takes what is highlighted, so nothing is unless it was asked for or guessed.
    const isSuggested = typed ? found.length : chances.size;
    this.highlight(given && !typed ? this.shown.indexOf(given) : isSuggested ? 0 : -1);
  }

  row(name) {
    if (!this.rows.has(name)) {
      const onclick = () => this.answer({ label: name });
      const parts = [
        element("kbd", {}),
        element("span", { className: "name" }, ...breakable(name)),
        element("span", { className: "faint" }),
      ];
      const properties = { id: `choice${this.rows.size}`, role: "option", onclick };
      this.rows.set(name, element("li", properties, ...parts, ...examplesOf(name)));
    }
    return this.rows.get(name);
  }

  highlight(place) {
    this.place = Math.min(place, this.shown.length - 1);
    const rows = [...$("choices").children];
    rows.forEach((row, at) => (row.ariaSelected = at === this.place));
    rows[this.place]?.scrollIntoView({ block: "nearest" });
    $("search").setAttribute("aria-activedescendant", rows[this.place]?.id ?? "");
  }

  answer(answer) {
    this.app.record([[this.number, answer]]);
    this.app.advance();
  }

  press(event) {
    const { key, repeat } = event;
    const typing = $("search").value !== "";
    const choose = (place) => {
      if (!repeat && place in this.shown) this.answer({ label: this.shown[place] });
    };
    if (!typing && this.viewer.press(event)) return true;
    if (key === "ArrowDown") this.highlight(this.place + 1);
    else if (key === "ArrowUp") this.highlight(Math.max(this.place - 1, 0));
    else if (key === "Enter") choose(this.place);
    else if (typing && key === "Escape") this.show([this.number]);
    else if (typing) return false;
    else if (key === " ") repeat || this.answer({ skipped: true });
    else if (key === "ArrowLeft" || key === "ArrowRight") this.app.move(ARROWS[key][0]);
    else if (/^\d$/.test(key) && this.keyed) key <= this.keyed && choose(key - 1);
    else {
      if (key.length === 1) $("search").focus(); // so that the letter lands there
      return false;
    }
    return true;
  }
}
