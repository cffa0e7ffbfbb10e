// Yes-or-no questions: a grid for each predicted class, in which the person marks the wrong ones.

const GRID_SIZE = 9; // one for each number key

class Grid {
  id = "grid";
  steps = [];
  viewer = new Viewer($("closeup"));

  constructor(app) {
    this.app = app;
    const byClass = new Map(task.classes.map((name) => [name, []]));
    for (const number of numbers) byClass.get(task.questions[number].top[0][0]).push(number);
    for (const group of byClass.values()) {
      while (group.length) this.steps.push(group.splice(0, GRID_SIZE));
    }
    $("confirm").onclick = () => this.confirm();
  }

  show(step) {
    this.step = step;
    this.guess = task.questions[step[0]].top[0][0];
    this.columns = step.length > 4 ? 3 : 2;
    const examples = examplesOf(this.guess);
    const heading = examples.length ? [element("span", { className: "faint" }, "Examples")] : [];
    $("claim").textContent = this.guess;
    $("reference").replaceChildren(...heading, ...examples);
    $("cells").style.gridTemplateColumns = `repeat(${this.columns}, minmax(0, 1fr))`;
    $("cells").replaceChildren(...step.map((number, place) => this.cell(number, place)));
    this.look(0);
    this.mark();
    this.focus();
  }

  focus() {
    $("cells").focus();
  }

  cell(number, place) {
    const { image, id } = task.questions[number];
    const properties = {
      role: "checkbox",
      title: id,
      onclick: () => this.toggle(place, "not"),
      onpointermove: () => place === this.place || this.look(place),
    };
    const key = element("kbd", {}, place + 1);
    const caption = element("span", { className: "caption" }, key, " ", "");
    return element("div", properties, element("img", { src: image, alt: id }), caption);
  }

  mark() {
    [...$("cells").children].forEach((cell, place) => {
      const answer = this.app.store.answers[this.step[place]];
      cell.className = tileClass(answer);
      cell.ariaChecked = Boolean(answer?.not);
      cell.lastChild.lastChild.textContent = answer ? inWords(answer) : "";
    });
  }

  look(place) {
    if (!(place in this.step)) return;
    this.place = place;
    [...$("cells").children].forEach((cell, at) => (cell.ariaCurrent = at === place));
    this.viewer.show(task.questions[this.step[place]]);
  }

  toggle(place, kind) {
    if (!(place in this.step)) return;
    const number = this.step[place];
    const answer = kind === "not" ? { not: [this.guess] } : { skipped: true };
    this.app.record([[number, this.app.store.answers[number]?.[kind] ? null : answer]]);
    this.look(place);
    this.mark();
  }

  confirm() {
    const unmarked = this.step.filter((number) => !this.app.store.answers[number]);
    this.app.record(unmarked.map((number) => [number, { label: this.guess }]));
    this.app.advance();
  }

  press(event) {
    const { key, repeat } = event;
    if (this.viewer.press(event)) return true;
    if (key in ARROWS) this.look(this.place + ARROWS[key][0] + ARROWS[key][1] * this.columns);
    else if (key === "PageUp" || key === "PageDown") this.app.move(key === "PageUp" ? -1 : 1);
    else if (repeat) return false;
    else if (/^[1-9]$/.test(key)) this.toggle(key - 1, "not");
    else if (key === " ") this.toggle(this.place, "not");
    else if (key.toLowerCase() === "s") this.toggle(this.place, "skipped");
    else if (key === "Enter") this.confirm();
    else return false;
    return true;
  }
}
