import type { JsonObject } from '../base/json/json.ts';

/** Whether a request's `params`, or a reply's fields, name a speed or a region that costs more than the list price. */
export function isPremium({ speed, inference_geo, service_tier }: JsonObject = {}): boolean {
  return speed === 'fast' || inference_geo === 'us' || service_tier === 'priority' || service_tier === 'fast';
}
