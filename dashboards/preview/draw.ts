// Draws each scene in a folder as a PNG beside it. Exits 1 on a page error, or on
// a panel that is empty in a scene that has traffic.
import { existsSync } from 'node:fs';
import { readFile, readdir } from 'node:fs/promises';
import path from 'node:path';
import { chromium, type Browser, type Route } from 'playwright-core';
import { bundle } from './bundle';
import { pageHeight, type Scene } from './page/scene';

// Every request is answered from here, so nothing listens and nothing leaves the browser.
const origin = 'http://localhost';
const html = '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/page.css"><body style="margin: 0"><div id="root"></div><script src="/page.js"></script>';

function findChromium(): string {
  const onPath = (process.env.PATH ?? '')
    .split(path.delimiter)
    .flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => path.join(dir, name)));
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error('Chromium is not on PATH; install it, or set CHROMIUM to its path');
  return found;
}

function answer(route: Route, files: Map<string, Uint8Array>): Promise<void> {
  const { pathname } = new URL(route.request().url());
  const built = files.get(pathname);
  const icon = pathname.split('/img/icons/')[1];
  if (pathname === '/') return route.fulfill({ contentType: 'text/html', body: html });
  if (built) return route.fulfill({ contentType: pathname.endsWith('.css') ? 'text/css' : 'text/javascript', body: Buffer.from(built) });
  if (icon) return route.fulfill({ path: `node_modules/@grafana/ui/dist/public/img/icons/${icon}` });
  if (pathname.includes('/fonts/inter/')) {
    const weight = pathname.includes('Medium') ? 500 : 400;
    return route.fulfill({ path: `node_modules/@fontsource/inter/files/inter-latin-${weight}-normal.woff2` });
  }
  return route.fulfill({ status: 404 });
}

async function draw(browser: Browser, files: Map<string, Uint8Array>, sceneFile: string): Promise<string[]> {
  const scene: Scene = JSON.parse(await readFile(sceneFile, 'utf8'));
  const problems: string[] = [];
  // A table outside the viewport is not painted.
  const viewport = { width: 1600, height: pageHeight(scene) };
  const page = await browser.newPage({ viewport, locale: 'en-US', timezoneId: 'UTC' });
  page.on('pageerror', (error) => problems.push(error.stack ?? error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(`${message.text()} ${message.location().url}`));
  await page.route('**/*', (route) => answer(route, files));
  await page.goto(origin);
  await page.evaluate((text) => window.draw(JSON.parse(text)), JSON.stringify(scene));

  for (const panel of scene.dashboard.panels) {
    // Charts and tables appear only once they have been measured.
    const drawn = page.locator(`[data-panel="${panel.id}"]`).locator('canvas, [role=gridcell], [data-value], [data-empty]').first();
    try {
      await drawn.waitFor({ timeout: problems.length ? 100 : 30_000 });
      if (!scene.blank && (await drawn.getAttribute('data-empty'))) problems.push(`panel "${panel.title}" is empty`);
    } catch {
      problems.push(`panel "${panel.title}" was not drawn`);
    }
  }
  await page.waitForLoadState('networkidle');
  await page.screenshot({ path: sceneFile.replace(/json$/, 'png'), animations: 'disabled' });
  await page.close();
  return problems;
}

const folder = process.argv[2];
const scenes = (await readdir(folder)).filter((name) => name.endsWith('.json'));
if (scenes.length === 0) throw new Error(`${folder} holds no scenes`);
const files = await bundle();
const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] });
try {
  for (const name of scenes) {
    const problems = await draw(browser, files, path.join(folder, name));
    console.log(problems.length ? 'FAIL' : 'ok  ', path.resolve(folder, name.replace(/json$/, 'png')));
    for (const problem of new Set(problems)) console.log('    ', problem);
    if (problems.length) process.exitCode = 1;
  }
} finally {
  await browser.close();
}
