import { constants, inflateSync } from 'node:zlib';
import { entryOf } from '../../base/maps.ts';
import type { MediaPart } from '../../core/content.ts';
import { findBytes } from '../../core/media-files.ts';

/** Vendors scale a large image down, so the size of its file does not matter. */
const IMAGE_TOKENS = 5000;
/** A page is sent both as text and as a picture. */
const PAGE_TOKENS = 4000;
/** For a document whose pages cannot be counted, such as an encrypted one. */
const LEAST_PAGE_BYTES = 1000;
const MAX_INFLATED_BYTES = 16_000_000;

const PAGE = /\/Type\s*\/Page(?![A-Za-z])/g;
/** Since PDF 1.5, the objects of pages may be compressed together. The match ends where their data begins. */
const OBJECT_STREAM = /\/ObjStm\b.{0,500}?stream\r?\n/gs;

const pagesByHash = new Map<string, number>();

/** A generous count of the input tokens that an image or a document is billed as. */
export function billedTokens(part: MediaPart): number {
  if (part.type === 'image') return IMAGE_TOKENS;
  const pages = entryOf(pagesByHash, part.mediaHash, () => countPages(findBytes(part)));
  return PAGE_TOKENS * (pages || Math.ceil(part.size / LEAST_PAGE_BYTES));
}

/** 0 if they cannot be counted. */
function countPages(pdf: Buffer = Buffer.alloc(0)): number {
  const pagesIn = (bytes: Buffer) => bytes.toString('latin1').match(PAGE)?.length ?? 0;
  const limits = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: MAX_INFLATED_BYTES };
  let pages = pagesIn(pdf);
  try {
    for (const { 0: head, index } of pdf.toString('latin1').matchAll(OBJECT_STREAM)) {
      pages += pagesIn(inflateSync(pdf.subarray(index + head.length), limits));
    }
  } catch {
    return 0;
  }
  return pages;
}
