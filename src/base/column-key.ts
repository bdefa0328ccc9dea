/** `Order ID`, `order-id` and `order_id` are one column. */
export function columnKey(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}
