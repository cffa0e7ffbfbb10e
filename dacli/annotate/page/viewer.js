// One image, with zoom and pan.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Viewer {
  constructor(frame) {
    this.frame = frame;
    frame.onwheel = (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event);
    };
    frame.ondblclick = (event) => this.zoom(this.scale > 1 ? 0 : 3, event);
    frame.onpointerdown = (event) => frame.setPointerCapture(event.pointerId);
    frame.onpointermove = (event) => event.buttons && this.pan(event.movementX, event.movementY);
  }

  show(question) {
    // A new element, since the old one would keep its picture until the next has loaded.
    this.image = element("img", { src: question.image, alt: question.id, draggable: false });
    this.frame.replaceChildren(this.image);
    [this.scale, this.x, this.y] = [1, 0, 0];
  }

  zoom(factor, pointer) {
    const box = this.frame.getBoundingClientRect();
    const x = pointer ? pointer.clientX - box.left - box.width / 2 : 0;
    const y = pointer ? pointer.clientY - box.top - box.height / 2 : 0;
    const before = this.scale;
    this.scale = Math.min(Math.max(before * factor, 1), 32);
    const growth = this.scale / before - 1;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }

  pan(right, down) {
    const within = (value, size) => {
      const limit = (size * (this.scale - 1)) / 2;
      return Math.min(Math.max(value, -limit), limit);
    };
    this.x = within(this.x + right, this.frame.clientWidth);
    this.y = within(this.y + down, this.frame.clientHeight);
    this.image.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
  }

  // Like every `press`, it says whether the key was its own.
  press({ key, shiftKey }) {
    if (key === "+" || key === "-") this.zoom(key === "+" ? 1.5 : 1 / 1.5);
    else if (shiftKey && key in ARROWS) this.pan(...ARROWS[key].map((step) => -80 * step));
    else return false;
    return true;
  }
}
