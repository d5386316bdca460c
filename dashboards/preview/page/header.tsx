import { dateTimeFormat } from '@grafana/data';
import { Button, Stack, Text } from '@grafana/ui';
import { theme } from './fields';
import { headerHeight, type Scene } from './scene';

const box = { border: `1px solid ${theme.colors.border.medium}`, padding: '4px 10px', whiteSpace: 'nowrap' } as const;

/** Stands in for Grafana's toolbar, and says that this is not Grafana. */
export function Header({ scene }: { scene: Scene }) {
  const { title, templating, links } = scene.dashboard;
  const when = (time: number) => dateTimeFormat(time, { timeZone: 'utc', format: 'MMM D, HH:mm' });
  return (
    <div style={{ height: headerHeight, boxSizing: 'border-box', padding: '12px 8px 0', display: 'grid', gap: 8 }}>
      <Stack alignItems="baseline" gap={2}>
        <Text variant="h4">{title}</Text>
        <Text color="secondary">{`${when(scene.from)} to ${when(scene.to)} UTC`}</Text>
        <span style={{ flex: 1 }} />
        <Text color="secondary">Preview: simulated traffic, drawn with Grafana's UI packages and no Grafana server</Text>
      </Stack>
      <Stack alignItems="center">
        {templating.list.slice(1).map(({ name, label, current }) => (
          <Stack key={name} gap={0}>
            <span style={{ ...box, background: theme.colors.background.primary }}>{label}</span>
            <span style={{ ...box, borderLeft: 0 }}>{scene.chosen?.[name]?.join(' + ') ?? current.text}</span>
          </Stack>
        ))}
        <span style={{ flex: 1 }} />
        {links.map((link) => (
          <Button key={link.title} variant="secondary" fill="outline" size="sm">
            {link.title}
          </Button>
        ))}
      </Stack>
    </div>
  );
}
