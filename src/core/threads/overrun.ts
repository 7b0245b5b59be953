/** A call that was ended because it took more time or memory than it may. The message goes after the call's name. */
export class Overrun extends Error {}
