// Every image with its answer, and the way out.

function tileClass(answer) {
  if (!answer || answer.label) return "tile";
  return answer.skipped ? "tile skipped" : "tile wrong";
}

class Review {
  id = "review";

  constructor(app) {
    this.app = app;
    $("resume").onclick = () => app.advance();
    $("download").onclick = () => app.store.download();
    $("finish").onclick = () => app.finish();
  }

  show() {
    const left = this.app.store.open.length;
    const finish = task.served ? "finish" : "download the answers";
    $("standing").textContent = left ? `${left} still to answer` : "All answered";
    $("resume").hidden = !left;
    $("download").hidden = !left || Boolean(task.served);
    const ready = [`Now ${finish} `, element("kbd", {}, "Ctrl Enter")];
    $("finish").replaceChildren(...(left ? [`Skip the other ${left} and ${finish}`] : ready));
    $("finish").className = left ? "" : "primary";
    $("tiles").replaceChildren(...numbers.map((number) => this.tile(number)));
    this.focus();
  }

  focus() {
    // Never on the finish button, where one answer key too many would end the round.
    $($("resume").hidden ? "standing" : "resume").focus();
  }

  tile(number) {
    const { id, image, thumbnail } = task.questions[number];
    const answer = this.app.store.answers[number];
    return element(
      "button",
      { className: tileClass(answer), title: id, onclick: () => this.app.visit(number) },
      element("img", { loading: "lazy", src: thumbnail ?? image, alt: id }),
      element("span", { className: answer ? "caption" : "caption faint" }, inWords(answer)),
    );
  }

  press({ key }) {
    if (!(key in ARROWS)) return false;
    const tiles = [...$("tiles").children];
    const columns = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
    const at = tiles.indexOf(document.activeElement);
    const next = at < 0 ? 0 : at + ARROWS[key][0] + ARROWS[key][1] * columns;
    if (next < 0) this.focus();
    else tiles[next]?.focus();
    return true;
  }
}
