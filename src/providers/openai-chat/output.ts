import type { ModelRequest } from '../../core/model/model.ts';
import { objectOf } from '../fields.ts';
import { ABOUT_OUTPUT, outputInPrompt } from '../portable/output.ts';

/** A `response_format` in `params` is kept, unless it is a schema: that one is for another answer than this. */
export function withChosenFormat(request: ModelRequest): ModelRequest {
  const { type } = objectOf(request.params?.response_format);
  return type === 'json_object' || type === 'text' ? outputInPrompt(request) : request;
}

/** From a schema to JSON mode, which is all that DeepSeek has, and from there to words alone. */
export function withSimplerFormat(request: ModelRequest, message: string): ModelRequest | undefined {
  if (!request.output || !ABOUT_OUTPUT.test(message)) return undefined;
  const { response_format, ...params } = request.params ?? {};
  return objectOf(response_format).type === 'json_object'
    ? outputInPrompt({ ...request, params })
    : { ...request, params: { ...params, response_format: { type: 'json_object' } } };
}
