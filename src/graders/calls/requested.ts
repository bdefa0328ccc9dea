import * as z from 'zod';
import { objectOf, textOf } from '../../base/fields.ts';
import { plural } from '../../base/text.ts';
import { type Match, matchValue } from '../../core/match.ts';
import { holdsMark } from '../../core/secrets/hidden.ts';
import { requestKeys } from '../../core/spec/app.ts';
import { fitsRequest } from '../../core/spec/app-requests.ts';
import { jsonSchema } from '../../core/spec/parts.ts';
import { grader, passIf, show, showList } from '../finding.ts';
import { boundsOf, describeTimes, isWithin, timesSchema } from './calls.ts';

const requested = grader(
  z
    .strictObject({
      ...requestKeys,
      json: jsonSchema.optional().describe('Members that the body must have. It may have others too.'),
      times: timesSchema,
    })
    .describe('The app sent this HTTP request.'),
  ({ events }, spec, { isNegated }) => {
    const { method, host = '', path, json, times } = spec;
    const { min, max } = boundsOf(times);
    const asked = {
      subject: [method, host + path, json !== undefined && show(json)].filter(Boolean).join(' '),
      claim: `be requested${describeTimes(min, max)}`,
    };
    const acts = events.flatMap((event) => (event.type === 'harness' && event.part === 'app' ? event : []));
    if (acts.length === 0)
      return { ...asked, verdict: 'unknown', observed: 'only the requests of `agent.app` are seen' };
    const sent = acts.flatMap(({ action, data }) => {
      const { method, url, body } = objectOf(data);
      return action === 'request' || action === 'ignored'
        ? { method: textOf(method), url: textOf(url), body, isBodyKept: action === 'request' }
        : [];
    });
    const matches = sent.map((request): Match => {
      // Scrubbing may have taken any part of the address.
      if (!URL.canParse(request.url)) return 'unsure';
      if (!fitsRequest(spec, request)) return holdsMark(request.url.split('?')[0]) ? 'unsure' : 'no';
      if (json === undefined) return 'yes';
      if (!request.isBodyKept) return 'unsure';
      // A form or other text may say the same in another way.
      return typeof request.body === 'string' && request.body !== json ? 'unsure' : matchValue(request.body, json);
    });
    const count = matches.filter((match) => match === 'yes').length;
    const seen = showList(
      sent,
      ({ method, url, body }) => `${method} ${url}${body === undefined ? '' : ` ${show(body)}`}`,
    );
    const observed = `it was requested ${plural(count, 'time')}; the requests were: ${seen || 'none'}`;
    const unseen = acts.find(({ action }) => action === 'unseen');
    const needsAll = count < min || (count <= max && max < Number.POSITIVE_INFINITY);
    if (unseen && needsAll) return { ...asked, verdict: 'unknown', observed: `${observed}; but ${unseen.message}` };
    return { ...asked, verdict: passIf(isWithin(matches, { min, max }, isNegated)), observed };
  },
);

export const requestGraders = { requested };
