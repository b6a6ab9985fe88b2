// Shows a long list a page at a time, which keeps the document small.

class Pager {
  constructor(nav, size, draw, onTurn = () => {}) {
    Object.assign(this, { nav, size, draw, items: [], page: 0 });
    [this.previous, this.next] = nav.querySelectorAll("button");
    this.input = nav.querySelector("input");
    const turn = (page) => {
      this.open(page);
      onTurn();
    };
    this.previous.onclick = () => turn(this.page - 1);
    this.next.onclick = () => turn(this.page + 1);
    this.input.onchange = () => turn(Math.round(Number(this.input.value)) - 1);
  }

  show(items, page = 0) {
    this.items = items;
    this.open(page);
  }

  open(page) {
    const pages = Math.max(1, Math.ceil(this.items.length / this.size));
    this.page = Math.min(Math.max(page, 0), pages - 1);
    this.nav.hidden = pages === 1;
    this.previous.disabled = this.page === 0;
    this.next.disabled = this.page === pages - 1;
    Object.assign(this.input, { value: this.page + 1, max: pages });
    this.nav.querySelector("span").textContent = `of ${numberText(pages)}`;
    this.draw(this.items.slice(this.page * this.size, (this.page + 1) * this.size));
  }

  // Opens the item's page, and gives its place there.
  reveal(item) {
    const index = this.items.indexOf(item);
    const page = Math.floor(index / this.size);
    if (page !== this.page) this.open(page);
    return index % this.size;
  }
}
