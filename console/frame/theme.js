import { segments } from '../ui/button.js';

const KEY = 'plexus.theme';
const THEMES = /** @type {const} */ ([
  { value: 'system', label: 'System theme', icon: 'screen' },
  { value: 'light', label: 'Light theme', icon: 'sun' },
  { value: 'dark', label: 'Dark theme', icon: 'moon' },
]);

const chosen = () => localStorage.getItem(KEY) ?? 'system';

export function applyTheme() {
  document.documentElement.dataset.theme = chosen();
}

export function themeSwitch() {
  return segments('Theme', THEMES, chosen(), (theme) => {
    localStorage.setItem(KEY, theme);
    applyTheme();
  });
}
