// A result is described once, as a shape. Its type and its JSON Schema for OpenAPI both come from the shape.
// Not zod: every client loads these, zod takes 80 ms to load, and the public types would then be zod's.

export interface Shape<Value> {
  readonly schema: Readonly<Record<string, unknown>>;
  /** Never set. It carries the type. */
  readonly value?: readonly [Value];
}

/** A field that may be missing. */
export interface Optional<Value> extends Shape<Value> {
  readonly optional: true;
}

export type ValueOf<Described> = Described extends Shape<infer Value> ? Value : never;

export type Fields<Shapes> = {
  readonly [Name in keyof Shapes as Shapes[Name] extends Optional<unknown> ? never : Name]: ValueOf<Shapes[Name]>;
} & {
  readonly [Name in keyof Shapes as Shapes[Name] extends Optional<unknown> ? Name : never]?: ValueOf<Shapes[Name]>;
};

export const text: Shape<string> = { schema: { type: "string" } };
export const time: Shape<string> = { schema: { type: "string", format: "date-time" } };
export const count: Shape<number> = { schema: { type: "integer" } };
export const flag: Shape<boolean> = { schema: { type: "boolean" } };
export const anything: Shape<unknown> = { schema: {} };

export function oneOf<const Value extends string>(values: readonly Value[]): Shape<Value> {
  return { schema: { type: "string", enum: values } };
}

export function either<A, B>(a: Shape<A>, b: Shape<B>): Shape<A | B> {
  return { schema: { anyOf: [a.schema, b.schema] } };
}

export function nullable<Value>(shape: Shape<Value>): Shape<Value | null> {
  return either<Value, null>(shape, { schema: { type: "null" } });
}

export function optional<Value>({ schema }: Shape<Value>): Optional<Value> {
  return { schema, optional: true };
}

/** A list that is a whole result, and so the caller's to change. */
export function array<Item>({ schema }: Shape<Item>): Shape<Item[]> {
  return { schema: { type: "array", items: schema } };
}

export const list: <Item>(item: Shape<Item>) => Shape<readonly Item[]> = array;

export function dictionary<Value>({ schema }: Shape<Value>): Shape<Readonly<Record<string, Value>>> {
  return { schema: { type: "object", additionalProperties: schema } };
}

/** Later versions add fields, so the schema allows more. */
export function record<Shapes extends Record<string, Shape<unknown>>>(fields: Shapes): Shape<Fields<Shapes>> {
  const entries = Object.entries(fields);
  const properties = Object.fromEntries(entries.map(([name, { schema }]) => [name, schema]));
  const required = entries.filter(([, shape]) => !("optional" in shape)).map(([name]) => name);
  return { schema: { type: "object", properties, required } };
}

export function both<A, B>(a: Shape<A>, b: Shape<B>): Shape<A & B> {
  return { schema: { allOf: [a.schema, b.schema] } };
}

/** A record inside one of its own kind. */
export function nested<Value>(description: string): Shape<Value> {
  return { schema: { type: "object", description } };
}
