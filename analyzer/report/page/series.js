// A subject's moments, unpacked from the differences that report/timeline.h describes.

const FIGURES = 4;

export class Series {
  constructor(timeline) {
    const { moments, bands } = timeline;
    const columns = d3.range(FIGURES + bands.length).map((column) => {
      const values = new Float64Array(moments.length);
      let sum = 0;
      moments.forEach((moment, index) => {
        sum += moment[column];
        values[index] = sum;
      });
      return values;
    });
    [this.number, this.time, this.bytes, this.reserved, ...this.bands] = columns;
    this.timeline = timeline;
    this.length = moments.length;
    this.peak = this.indexAt("number", timeline.peak);
  }

  // The last moment that is not after `position`. An axis is "number" or "time".
  indexAt(axis, position) {
    return Math.max(d3.bisectRight(this[axis], position) - 1, 0);
  }

  // The axis's range, with a margin so that the last moment can be seen.
  extent(axis) {
    const marks = this.timeline.marks.flatMap(({ begin, end }) => [begin, end ?? begin]);
    const [first, last] = d3.extent([
      this[axis][0],
      this[axis].at(-1),
      ...marks.map((instant) => instant[axis]),
    ]);
    return [first, last + Math.max((last - first) / 80, 1)];
  }

  // The default axis is time, unless that would squeeze most of the changes into a sliver.
  naturalAxis() {
    const timeAt = (share) => this.time[this.indexAt("number", share * this.timeline.changes)];
    const [first, last] = this.extent("time");
    return timeAt(0.9) - timeAt(0.1) < (last - first) / 2 ? "number" : "time";
  }

  // The upper edge of each stacked band, followed by the total.
  tops(index) {
    let sum = 0;
    const tops = this.bands.map((band) => {
      sum += band[index];
      return sum;
    });
    return [...tops, this.bytes[index]];
  }

  // The largest kinds of block that are alive, largest first.
  live(index) {
    const kinds = new Map();
    for (const moment of this.timeline.moments.slice(0, index + 1)) {
      for (let at = FIGURES + this.bands.length; at < moment.length; at += 3) {
        if (moment[at + 1] === 0) kinds.delete(moment[at]);
        else
          kinds.set(moment[at], {
            kind: moment[at],
            blocks: moment[at + 1],
            bytes: moment[at + 2],
          });
      }
    }
    return [...kinds.values()].sort((a, b) => b.bytes - a.bytes);
  }

  // The moment that each of `width` pixels shows: its highest, so that no peak is lost.
  pixels(axis, [from, to], width) {
    const positions = this[axis];
    const pixels = [];
    let next = d3.bisectLeft(positions, from);
    for (let x = 0; x < width; x++) {
      const end = from + ((x + 1) * (to - from)) / width;
      const first = next;
      while (next < this.length && positions[next] < end) next++;
      let index = first < next ? first : first - 1;
      let reserved = this.reserved[index] ?? 0;
      for (let other = first + 1; other < next; other++) {
        if (this.bytes[other] > this.bytes[index]) index = other;
        reserved = Math.max(reserved, this.reserved[other]);
      }
      const tops = index < 0 ? [...this.bands.map(() => 0), 0] : this.tops(index);
      pixels.push({ index: Math.max(index, 0), reserved, tops });
    }
    return pixels;
  }
}

// An SVG path for the area between two heights, in steps of one pixel.
export function stepArea(pixels, low, high) {
  const area = d3.area().curve(d3.curveStepAfter);
  area.x((_, x) => x);
  return area.y0(low).y1(high)([...pixels, pixels.at(-1)]);
}
