'use strict';

const js = require('@eslint/js');
const globals = require('globals');

const SCRIPTS = '{sources,worker/launch}/**/*.js';
const EXTENSION = 'extension/*.js';
const CONSOLE = 'console/**/*.js';

module.exports = [
  { ignores: ['.tools/', 'target/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-new-func': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['**/*.{js,cjs}', 'fixtures/stand-ins/bin/*[a-z]'],
    ignores: [CONSOLE, EXTENSION, SCRIPTS],
    languageOptions: { sourceType: 'commonjs', globals: globals.node },
  },
  {
    files: [CONSOLE],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property, message: 'Use lib/dom.js.' })),
      ],
    },
  },
  {
    files: [EXTENSION],
    languageOptions: { globals: { ...globals.serviceworker, chrome: 'readonly' } },
  },
  {
    files: [SCRIPTS],
    // What the JavaScriptCore of macOS 12 understands.
    languageOptions: { sourceType: 'script', ecmaVersion: 2021 },
    rules: {
      // The type check knows the globals.
      'no-undef': 'off',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', varsIgnorePattern: '^main$' }],
    },
  },
  {
    files: ['worker/launch/src/osascript/*.js', 'sources/apple/src/launcher/*/shared.js'],
    rules: { 'no-unused-vars': ['error', { argsIgnorePattern: '^_', vars: 'local' }] },
  },
  {
    // These run in Chrome 125 or newer.
    files: ['sources/browser-control/**/*.js'],
    languageOptions: { ecmaVersion: 2024 },
  },
  {
    files: ['sources/browser-control/src/page/scripts/{shared,outline}/*.js'],
    rules: { 'no-unused-vars': ['error', { argsIgnorePattern: '^_', vars: 'local' }] },
  },
];
