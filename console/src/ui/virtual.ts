// Drawing only the rows of a long list that are in view.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Browsers cut off elements much taller than this, so a longer list scrolls faster instead. */
const TALLEST = 8_000_000;

/** The width and height of the element that takes `ref`. */
export function useSize<E extends HTMLElement>() {
  const ref = useRef<E>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const observer = new ResizeObserver(() =>
      setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return { ref, ...size };
}

/**
 * `scroller` goes on the element that scrolls. In it, after `header` pixels, goes one of `height`
 * pixels, which draws the rows `indexes` from `top` pixels down.
 */
export function useVirtualRows(count: number, rowHeight: number, header = 0) {
  const { ref, height: outer } = useSize<HTMLDivElement>();
  const [scrolled, setScrolled] = useState(0);
  const view = Math.max(outer - header, 0);
  const height = Math.min(count * rowHeight, TALLEST);
  const scroll = Math.min(scrolled, Math.max(height - view, 0));
  const offset =
    height < TALLEST ? scroll : (scroll / (height - view)) * (count * rowHeight - view);
  const spare = height < TALLEST ? 10 : 0;
  const first = Math.max(Math.floor(offset / rowHeight) - spare, 0);
  const end = Math.min(Math.ceil((offset + view) / rowHeight) + spare, count);
  return {
    scroller: { ref, onScroll: () => setScrolled(ref.current?.scrollTop ?? 0) },
    height,
    top: scroll - offset + first * rowHeight,
    indexes: Array.from({ length: end - first }, (_, index) => first + index),
  };
}
