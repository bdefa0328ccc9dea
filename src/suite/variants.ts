import * as z from 'zod';
import { agentSchema } from '../agent/config.ts';

// `/`, `@` and `~` are reserved for models and ablations. Numbers are refused since JavaScript reorders such keys.
const nameSchema = z
  .string()
  .regex(
    /^(?!\d+$)[\p{L}\p{N}_][\p{L}\p{N}_ .+-]*$/u,
    'name a variant with letters, digits and _ . + -, not a bare number',
  );

export const variantsSchema = z
  .record(nameSchema, agentSchema)
  .refine((variants) => Object.keys(variants).length > 0, 'name a variant, or leave `variants` out')
  .describe("By name, keys to lay over the suite's agent. Each runs every task, and is compared with the first.");
