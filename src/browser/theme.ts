import {createContext} from 'preact';
import {useEffect, useState} from 'preact/hooks';
import {store, stored} from './storage';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function applyTheme() {
  const theme = stored('steward-theme') ?? (prefersDark.matches ? 'dark' : 'light');
  document.documentElement.dataset.theme = theme;
  return theme;
}

/** A graph must be drawn again when this changes. */
export const ThemeContext = createContext('light');

/** Follows the system until the user chooses. */
export function useTheme(): [string, () => void] {
  const [theme, setTheme] = useState(applyTheme);
  useEffect(() => prefersDark.addEventListener('change', () => setTheme(applyTheme())), []);
  return [theme, () => {
    store('steward-theme', theme === 'dark' ? 'light' : 'dark');
    setTheme(applyTheme());
  }];
}
