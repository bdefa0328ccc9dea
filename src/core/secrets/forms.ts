import { stringifyJson } from '../../base/json/json.ts';

/** The text as it is written inside a JSON string. */
export const escaped = (text: string) => stringifyJson(text).slice(1, -1);

const unicodeEscape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** A secret in each of the common encodings. */
export function formsOf(secret: string): string[] {
  const json = escaped(secret);
  const ascii = json.replace(/[^ -~]/g, unicodeEscape);
  const xml = secret.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const html = xml.replaceAll('"', '&quot;');
  const url = encodeURIComponent(secret.toWellFormed());
  const strictUrl = url.replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
  return [
    secret,
    // JSON as JavaScript, Python, PHP and Go write it, alone and within more JSON.
    ...[json, ascii, ascii.replaceAll('/', '\\/'), json.replace(/[<>&]/g, unicodeEscape)].flatMap((form) => [
      form,
      escaped(form),
    ]),
    xml,
    ...["'", '&#39;', '&#x27;', '&apos;'].map((quote) => html.replaceAll("'", quote)),
    ...[url, strictUrl].flatMap((form) => [form, form.replaceAll('%20', '+')]),
    // Its UTF-8 bytes within a binary file.
    Buffer.from(secret).toString('latin1'),
    ...base64Forms(secret),
  ];
}

/** What Base64 makes of a secret wherever it begins, as in a Basic header, less the ends that depend on its neighbours. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return [0, 1, 2]
    .map((start) => bytes.subarray(start, bytes.length - ((bytes.length - start) % 3)).toString('base64'))
    .filter((form) => form.length >= 12);
}
