const DAY_MS = 86_400_000;

// Dates are ISO 8601 days, such as 2031-04-05.

export function daysBetween(from: string, to: string): number {
  return (Date.parse(to) - Date.parse(from)) / DAY_MS;
}

export function addDays(date: string, days: number): string {
  return dayOf(Date.parse(date) + days * DAY_MS);
}

export function dayOf(epochMs: number): string {
  return new Date(epochMs).toISOString().slice(0, 10);
}
