'use strict';
// The links between the manual's pages, and from them into the code.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { ROOT } = require('./rig.js');

const withoutBlocks = (file) => fs.readFileSync(file, 'utf8').replace(/^ *```.*?^ *```/gms, '');

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(file) {
  const headings = [...withoutBlocks(file).matchAll(/^#+ (.*)/gm)];
  return headings.map(([, heading]) => heading.toLowerCase().replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-'));
}

function linksOf(file) {
  const links = [...withoutBlocks(file).replace(/`[^`]*`/g, '').matchAll(/\]\(([^)]+)\)|src="([^"]+)"/g)];
  return links.map(([, link, image]) => link ?? image).filter((link) => !URL.canParse(link));
}

function resolves(file, link) {
  const [name, anchor] = link.split('#');
  const target = name ? path.join(path.dirname(file), name) : file;
  return fs.existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

test('every relative link and anchor resolves, and the README lists every page', () => {
  const docs = fs.readdirSync(path.join(ROOT, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`);
  const broken = ['README.md', 'CHANGELOG.md', ...docs].flatMap((page) => {
    const file = path.join(ROOT, page);
    return linksOf(file).filter((link) => !resolves(file, link)).map((link) => `${page}: ${link}`);
  });
  assert.deepEqual(broken, []);
  const listed = linksOf(path.join(ROOT, 'README.md'));
  assert.deepEqual(docs.filter((page) => !listed.includes(page)), []);
});
