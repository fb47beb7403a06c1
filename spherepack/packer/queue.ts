/** A binary heap that gives out the largest radius first. */
export class LargestFirst<T extends { readonly radius: number }> {
  private readonly items: T[] = [];

  push(item: T): void {
    const { items } = this;
    let place = items.length;
    while (place > 0 && items[(place - 1) >> 1].radius <= item.radius) {
      items[place] = items[(place - 1) >> 1];
      place = (place - 1) >> 1;
    }
    items[place] = item;
  }

  pop(): T | undefined {
    const { items } = this;
    const largest = items[0];
    const last = items.pop();
    if (last === undefined || items.length === 0) return last;
    let place = 0;
    for (let child = 1; child < items.length; child = 2 * place + 1) {
      if (child + 1 < items.length && items[child + 1].radius > items[child].radius) child++;
      if (items[child].radius <= last.radius) break;
      items[place] = items[child];
      place = child;
    }
    items[place] = last;
    return largest;
  }
}
