/** A CI server may show the page in a sandbox, where the mere mention of localStorage throws. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

export function applyTheme(theme = storage()?.getItem('retake-theme')): void {
  if (theme) document.documentElement.dataset.theme = theme;
}

export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const theme = (document.documentElement.dataset.theme ?? system) === 'dark' ? 'light' : 'dark';
  storage()?.setItem('retake-theme', theme);
  applyTheme(theme);
}

/** Takes the token out of the address, so that a copied link does not carry it. */
export function keepToken(): void {
  const token = new URLSearchParams(location.search).get('token');
  const kept = storage();
  if (!token || !kept) return;
  kept.setItem('retake-token', token);
  history.replaceState(null, '', location.pathname + location.hash);
}

export function accessToken(): string {
  return new URLSearchParams(location.search).get('token') ?? storage()?.getItem('retake-token') ?? '';
}
