import { getDisplayValueAlignmentFactors, getFieldDisplayValues, type DataFrame, type TimeRange } from '@grafana/data';
import { BarGauge, BigValue, TimeSeries, type UPlotConfigBuilder } from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import { useLayoutEffect } from 'react';
import { hasValues, replaceVariables, theme } from './fields';
import type { Panel } from './scene';

/** An annotation: a moment, or a span. */
export interface Mark {
  from: number;
  to: number;
  colour: string;
}

interface Props {
  panel: Panel;
  frames: DataFrame[];
  range: TimeRange;
  marks: Mark[];
  width: number;
  height: number;
}

export function Visual(props: Props) {
  const { panel, frames, range, marks, width, height } = props;
  const empty = !hasValues(frames);
  if (panel.type === 'stat') {
    const [{ display }] = reduce(props);
    const { colorMode, graphMode, justifyMode, textMode, text } = panel.options;
    return (
      <div data-value data-empty={empty || undefined}>
        <BigValue {...{ theme, width, height, colorMode, graphMode, justifyMode, textMode, text }} value={display} count={1} />
      </div>
    );
  }
  if (empty) {
    const style = { height, display: 'grid', placeItems: 'center', fontSize: 18, color: theme.colors.text.secondary };
    return <div data-empty style={style}>{panel.fieldConfig.defaults.noValue}</div>;
  }
  switch (panel.type) {
    case 'bargauge':
      return <Bars {...props} />;
    case 'table':
      return <TableNG data={frames[0]} width={width} height={height} cellHeight={panel.options.cellHeight} />;
    case 'timeseries':
      return (
        <TimeSeries {...{ frames, width, height }} timeRange={range} timeZone="utc" legend={panel.options.legend} options={panel.options}>
          {(config) => <Marks config={config} marks={marks} />}
        </TimeSeries>
      );
  }
  throw new Error(`the preview cannot draw a ${panel.type} panel`);
}

function reduce({ panel, frames }: Props) {
  const { fieldConfig, options } = panel;
  return getFieldDisplayValues({ data: frames, fieldConfig, reduceOptions: options.reduceOptions, replaceVariables, theme, timeZone: 'utc' });
}

function Bars(props: Props) {
  const { options } = props.panel;
  const values = reduce(props);
  const gap = 10;
  const height = Math.min((props.height + gap) / values.length - gap, options.maxVizHeight);
  return (
    <div data-value style={{ display: 'grid', gap }}>
      {values.map(({ display, field, view, colIndex }, i) => (
        <div key={i} style={{ height }}>
          <BarGauge
            {...{ theme, height, field }}
            width={props.width}
            value={display}
            display={view?.getFieldDisplayProcessor(colIndex ?? 0)}
            alignmentFactors={getDisplayValueAlignmentFactors(values)}
            orientation={options.orientation}
            displayMode={options.displayMode}
            valueDisplayMode={options.valueMode}
            namePlacement={options.namePlacement}
            showUnfilled={options.showUnfilled}
            text={options.text}
          />
        </div>
      ))}
    </div>
  );
}

// Grafana's own annotation layer is in the server, so this draws its likeness.
function Marks({ config, marks }: { config: UPlotConfigBuilder; marks: Mark[] }) {
  useLayoutEffect(() => {
    config.addHook('draw', (plot) => {
      const { ctx, bbox } = plot;
      ctx.save();
      ctx.beginPath();
      ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
      ctx.clip();
      ctx.setLineDash([5, 5]);
      ctx.lineWidth = 1;
      for (const mark of marks) {
        const [left, right] = [mark.from, mark.to].map((time) => plot.valToPos(time, 'x', true));
        ctx.strokeStyle = ctx.fillStyle = theme.visualization.getColorByName(mark.colour);
        ctx.globalAlpha = 1;
        ctx.strokeRect(left, bbox.top - 2, right - left, bbox.height + 4);
        ctx.globalAlpha = 0.1;
        ctx.fillRect(left, bbox.top, right - left, bbox.height);
      }
      ctx.restore();
    });
  }, [config, marks]);
  return null;
}
