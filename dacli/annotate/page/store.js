// The answers. Each is {label}, {not: [class]}, {skipped: true} or null.
// The browser keeps every one that dacli has not put on disk, which for a file means all of them.

class Store {
  constructor(onChange) {
    this.onChange = onChange;
    this.answers = task.answers ?? numbers.map(() => null);
    this.unsaved = new Map();
    this.sending = Promise.resolve();
    this.problem = null;
    this.forgetful = false;
    this.recall();
  }

  recall() {
    for (const number of numbers) {
      const kept = this.local((storage) => storage.getItem(this.slot(number)));
      if (kept) this.unsaved.set(number, (this.answers[number] = JSON.parse(kept)));
    }
  }

  get open() {
    return numbers.filter((number) => !this.answers[number]);
  }

  slot(number) {
    return `dacli/${task.name}/${task.oneBit}/${task.questions[number].id}`;
  }

  local(use) {
    try {
      return use(localStorage);
    } catch {
      this.forgetful = true; // the person has switched storage off, or it is full
    }
  }

  set(changes) {
    for (const [number, answer] of changes) {
      this.answers[number] = answer;
      this.unsaved.set(number, answer);
      this.local((storage) => storage.setItem(this.slot(number), JSON.stringify(answer)));
    }
    this.save();
  }

  // One request at a time, so that an undo cannot overtake its answer.
  save(finish = false) {
    if (task.served) this.sending = this.sending.then(() => this.send(finish));
    this.onChange();
    return this.sending;
  }

  async send(finish) {
    const changes = [...this.unsaved];
    if (!changes.length && !finish) return;
    try {
      const reply = await fetch("answers", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ task: task.name, changes, finish }),
      });
      this.problem = reply.ok ? null : await reply.text();
    } catch {
      this.problem = "dacli does not respond.";
    }
    if (this.problem) {
      this.onChange();
      await new Promise((resume) => setTimeout(resume, 1000));
      return this.send(finish);
    }
    for (const [number, answer] of changes) {
      if (this.unsaved.get(number) !== answer) continue;
      this.unsaved.delete(number);
      this.local((storage) => storage.removeItem(this.slot(number)));
    }
    this.onChange();
  }

  download() {
    const items = task.questions.flatMap(({ picks }, number) =>
      this.answers[number] ? picks.map((pick) => ({ ...pick, ...this.answers[number] })) : [],
    );
    const text = JSON.stringify({ ...task.list, items }, null, 1);
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    element("a", { href, download: "answers.json" }).click();
  }
}
