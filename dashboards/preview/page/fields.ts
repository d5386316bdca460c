import {
  FieldConfigOptionsRegistry,
  FieldType,
  applyFieldOverrides,
  createTheme,
  dataFrameFromJSON,
  displayNameOverrideProcessor,
  identityOverrideProcessor,
  standardTransformers,
  type DataFrame,
  type DataFrameJSON,
  type Field,
  type FieldConfigPropertyItem,
  type InterpolateFunction,
} from '@grafana/data';
import { lastValueFrom, of } from 'rxjs';
import type { Panel } from './scene';

export const theme = createTheme({ colors: { mode: 'dark' } });

// The server registers these, and the packages skip any property that is not registered.
const standard = ['displayName', 'unit', 'min', 'max', 'decimals', 'noValue', 'color', 'thresholds', 'mappings', 'links'];
const custom = [
  ...['drawStyle', 'lineWidth', 'lineStyle', 'fillOpacity', 'gradientMode', 'showPoints', 'pointSize'],
  ...['stacking', 'barAlignment', 'barWidthFactor', 'axisSoftMax', 'spanNulls'],
  ...['align', 'width', 'minWidth', 'cellOptions', 'inspect', 'wrapText', 'hideFrom.viz'],
];
const numbersOnly = ['unit', 'min', 'max', 'decimals'];

const registry = new FieldConfigOptionsRegistry(() =>
  [...standard, ...custom].map((path) => {
    const isCustom = custom.includes(path);
    return {
      id: isCustom ? `custom.${path}` : path,
      name: path,
      path,
      isCustom,
      settings: { expandTemplateVars: true },
      process: path === 'displayName' ? displayNameOverrideProcessor : identityOverrideProcessor,
      shouldApply: (field: Field) => (numbersOnly.includes(path) ? field.type === FieldType.number : field.type !== FieldType.time),
    } as FieldConfigPropertyItem;
  }),
);

export const replaceVariables: InterpolateFunction = (text, scope) =>
  text.replace(/\$\{__field\.labels\.(\w+)\}/g, (whole, label) => scope?.__dataContext?.value.field.labels?.[label] ?? whole);

function refuseUnknownProperties({ title, fieldConfig }: Panel) {
  const { custom: own = {}, ...shared } = fieldConfig.defaults;
  const used = [
    ...Object.keys(shared),
    ...Object.keys(own).map((path) => `custom.${path}`),
    ...fieldConfig.overrides.flatMap((override) => override.properties.map((property) => property.id)),
  ];
  const unknown = used.find((id) => !registry.getIfExists(id));
  if (unknown) throw new Error(`panel "${title}" sets ${unknown}, which the preview does not know`);
}

/** Transforms a panel's query result and applies its field settings. */
export async function prepare(panel: Panel, result: DataFrameJSON | null): Promise<DataFrame[]> {
  refuseUnknownProperties(panel);
  let data = result ? [dataFrameFromJSON(result)] : [];
  for (const { id, options } of panel.transformations ?? []) {
    const transformer = Object.values(standardTransformers).find((candidate) => candidate.id === id);
    if (!transformer) throw new Error(`panel "${panel.title}" has the unknown transformation ${id}`);
    data = await lastValueFrom(of(data).pipe(transformer.operator(options, { interpolate: (text) => text })));
  }
  const base = panel.fieldConfig.defaults.thresholds?.steps[0];
  if (base) base.value = -Infinity; // JSON has null
  return applyFieldOverrides({ data, fieldConfig: panel.fieldConfig, fieldConfigRegistry: registry, replaceVariables, theme, timeZone: 'utc' });
}

export function hasValues(frames: DataFrame[]): boolean {
  return frames.some(({ fields }) => {
    const numbers = fields.filter((field) => field.type === FieldType.number);
    return (numbers.length ? numbers : fields).some((field) => field.values.some((value) => value != null));
  });
}
