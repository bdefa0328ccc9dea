import { bytesOf } from '../core/media-files.ts';
import type { Model } from '../core/model/model.ts';
import type { ModelSpec } from '../core/spec/model.ts';
import { provider } from './stub/provider.ts';

/** The stub's provider as a model that answers synchronously. Each trial needs its own. */
export function stubModel(spec: ModelSpec): Model {
  return { spec, call: provider.open(spec, { bytesOf }) };
}
