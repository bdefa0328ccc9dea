import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Crect width='16' height='16' rx='4' fill='%235753d9'/%3E%3Cpath d='M8 4.5v7L3 8zM12.5 4.5v7L7.5 8z' fill='white'/%3E%3C/svg%3E";

/** Tells a page that `pageDocument` made from any other. */
export const PAGE_BEGINNING =
  /^<!doctype html>\n(.+\n){3}<meta http-equiv="Content-Security-Policy".+\n(.+\n)*?<title>Retake<\/title>/;

export interface PageDocument {
  /** The Content Security Policy: this script and these styles, and nothing else. */
  policy: string;
  /** An exported file's data goes between these two. */
  opening: string;
  closing: string;
}

/** `connect` is where the page may send requests. */
export function pageDocument(connect: "'self'" | "'none'"): PageDocument {
  const asset = (name: string) => readFileSync(new URL(name, import.meta.url), 'utf8');
  const [script, styles] = [asset('viewer.js'), asset('viewer.css')];
  const only = (text: string) => `'sha256-${hash('sha256', text, 'base64')}'`;
  const policy = [
    "default-src 'none'",
    `script-src ${only(script)}`,
    `style-src ${only(styles)}`,
    `connect-src ${connect}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
  const opening = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Retake</title>
<link rel="icon" href="${ICON}">
<style>${styles}</style>
</head>
<body>
<noscript>This page needs JavaScript. If a CI server is showing it, download the file and open that.</noscript>
<div id="app"></div>
`;
  return { policy, opening, closing: `<script>${script}</script>\n</body>\n</html>\n` };
}
