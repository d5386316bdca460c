import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { build, type Plugin } from 'esbuild';

// esbuild gives a .mjs file Node's rules for importing CommonJS, which break
// @grafana/ui's default imports. Under a .js name it gets a browser bundler's.
const grafanaAsJS: Plugin = {
  name: 'grafana-as-js',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.mjs$/ }, (file) =>
      file.resolveDir.includes('@grafana/ui')
        ? { path: `${path.resolve(file.resolveDir, file.path)}.js`, sideEffects: false }
        : undefined,
    );
    bundler.onLoad({ filter: /\.mjs\.js$/ }, async (file) => ({
      contents: (await readFile(file.path.slice(0, -'.js'.length), 'utf8')).replace(/^\/\/# sourceMappingURL.*$/m, ''),
      resolveDir: path.dirname(file.path),
    }));
  },
};

/** Builds the page, and returns its files by URL path. */
export async function bundle(): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    entryPoints: { page: 'page/main.tsx' },
    outdir: '/',
    bundle: true,
    write: false,
    plugins: [grafanaAsJS],
    external: ['monaco-editor', 'monaco-editor/*'],
    define: { 'process.env.NODE_ENV': '"production"', global: 'window' },
    logLevel: 'error',
  });
  return new Map(outputFiles.map((file) => [file.path, file.contents]));
}
