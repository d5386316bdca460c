import { EventBusSrv, ThemeContext, dataFrameFromJSON, dateTime } from '@grafana/data';
import { GlobalStyles, PanelChrome, PanelContextProvider } from '@grafana/ui';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';
import { prepare, theme } from './fields';
import { Header } from './header';
import { gap, rowHeight, type Scene } from './scene';
import { Visual, type Mark } from './visuals';

function marksOf(scene: Scene): Mark[] {
  return scene.dashboard.annotations.list.flatMap(({ name, iconColor }) => {
    const { fields } = dataFrameFromJSON(scene.frames[`annotation ${name}`]!);
    const column = (wanted: string) => fields.find((field) => field.name === wanted)?.values;
    return column('time')!.map((from, row) => ({ from, to: column('timeEnd')?.[row] ?? from, colour: iconColor }));
  });
}

window.draw = async (scene) => {
  const { panels } = scene.dashboard;
  const frames = await Promise.all(panels.map((panel) => prepare(panel, scene.frames[`panel ${panel.title}`])));
  const ends = { from: dateTime(scene.from), to: dateTime(scene.to) };
  const shared = { range: { ...ends, raw: ends }, marks: marksOf(scene) };
  const columnWidth = (innerWidth - gap) / 24;
  const root = createRoot(document.getElementById('root')!);

  // Charts measure their text once, so the font must be there first.
  const styles = <GlobalStyles />;
  flushSync(() => root.render(<ThemeContext.Provider value={theme}>{styles}</ThemeContext.Provider>));
  await Promise.all(['400', '500'].map((weight) => document.fonts.load(`${weight} 14px Inter`)));

  root.render(
    <ThemeContext.Provider value={theme}>
      {styles}
      <Header scene={scene} />
      <PanelContextProvider value={{ eventBus: new EventBusSrv(), eventsScope: 'preview' }}>
        <div style={{ position: 'relative' }}>
          {panels.map((panel, i) => {
            const { x, y, w, h } = panel.gridPos;
            return (
              <div key={panel.id} data-panel={panel.id} style={{ position: 'absolute', left: gap + x * columnWidth, top: gap + y * rowHeight }}>
                <PanelChrome
                  title={panel.title}
                  description={panel.description}
                  width={w * columnWidth - gap}
                  height={h * rowHeight - gap}
                  padding={panel.type === 'stat' ? 'none' : 'md'}
                >
                  {(width, height) => <Visual {...shared} {...{ panel, width, height }} frames={frames[i]} />}
                </PanelChrome>
              </div>
            );
          })}
        </div>
      </PanelContextProvider>
    </ThemeContext.Provider>,
  );
};
