import type { Transcript } from '../../core/transcript.ts';

const OF_CALLS = ['events', 'calls', 'modelCalls', 'usage', 'costUsd'] as const;

/** A copy that reports when its calls or their totals are read. It has getters, since a proxy cannot be cloned. */
export function watchCalls(transcript: Transcript, onRead: () => void): Transcript {
  const fields = Object.getOwnPropertyDescriptors(transcript);
  for (const key of OF_CALLS) {
    const get = () => {
      onRead();
      return transcript[key];
    };
    Object.assign(fields, {
      [key]: { enumerable: true, get, set: (value: unknown) => Reflect.set(transcript, key, value) },
    });
  }
  return Object.create(Object.prototype, fields);
}
