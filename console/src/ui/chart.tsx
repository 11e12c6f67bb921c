// A bar or line chart of one series.
import { scaleBand, scaleLinear } from "d3-scale";
import { bytes } from "../format";
import { useSize } from "./virtual";

export interface Point {
  label: string;
  value: number;
}

interface ChartProps {
  title: string;
  points: Point[];
  line?: boolean;
  /** The values are sizes in bytes. */
  sizes?: boolean;
}

const MARGIN = { left: 76, right: 24, top: 10, bottom: 28 };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function Chart({ title, points, line, sizes }: ChartProps) {
  const { ref, width, height } = useSize<HTMLDivElement>();
  const values = points.map((point) => point.value);
  const format = sizes ? bytes : compact.format;
  const highest = Math.max(0, ...values) || (sizes ? 4 : 1);
  const unit = sizes ? 1024 ** Math.floor(Math.log2(highest) / 10) : 1;
  const axis = scaleLinear([Math.min(0, ...values) / unit, highest / unit], []).nice(4);
  const ticks = axis.ticks(4).map((tick) => tick * unit);
  const x = scaleBand([...points.keys()], [MARGIN.left, width - MARGIN.right]).padding(0.2);
  const y = scaleLinear(
    axis.domain().map((end) => end * unit),
    [height - MARGIN.bottom, MARGIN.top],
  );
  const middle = (index: number) => (x(index) ?? 0) + x.bandwidth() / 2;
  const bar = Math.min(x.bandwidth(), 56);
  const labelEvery = Math.ceil(100 / x.step());
  return (
    <div class="chart" ref={ref}>
      {width > 0 && (
        <svg width={width} height={height} role="img" aria-label={title}>
          {ticks.map((tick) => (
            <g key={tick} transform={`translate(0 ${y(tick)})`}>
              <line x1={MARGIN.left} x2={width - MARGIN.right} />
              <text x={MARGIN.left - 10} dy="0.32em" text-anchor="end">
                {format(tick)}
              </text>
            </g>
          ))}
          {line && (
            <polyline points={values.map((v, index) => `${middle(index)},${y(v)}`).join(" ")} />
          )}
          {points.map(({ label, value }, index) => (
            <g key={index}>
              <title>{`${label}: ${format(value)}`}</title>
              {line ? (
                <circle cx={middle(index)} cy={y(value)} r={points.length > 60 ? 1.5 : 3} />
              ) : (
                <rect
                  x={middle(index) - bar / 2}
                  y={y(Math.max(value, 0))}
                  width={bar}
                  height={Math.abs(y(value) - y(0))}
                  rx={Math.min(bar / 4, 2)}
                />
              )}
              {index % labelEvery === 0 && (
                <text x={middle(index)} y={height - 8} text-anchor="middle">
                  {label.length > 14 ? `${label.slice(0, 13)}…` : label}
                </text>
              )}
            </g>
          ))}
        </svg>
      )}
    </div>
  );
}
