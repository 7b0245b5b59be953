import { readBoundedFile } from "../../adapters/files/read-file.ts";
import type { ContentBlock } from "../../machines/domain/content.ts";
import { messageOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { expandPath } from "../home.ts";
import { usageError } from "./command.ts";

/** The formats that models take, by how their files begin. A name's ending is often wrong. */
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

function read(file: string): Buffer {
  try {
    return readBoundedFile(expandPath(file), { maxBytes: MAX_BYTES.prompt });
  } catch (error) {
    throw usageError(messageOf(error));
  }
}

export function readImage(file: string): ContentBlock {
  const bytes = read(file);
  const [format] = Object.entries(SIGNATURES).find(([, start]) => start.test(bytes.toString("latin1", 0, 12))) ?? [];
  if (!format) throw usageError(`${file} is not a PNG, JPEG, GIF or WebP image. Convert it, or name it in the prompt.`);
  return { type: "image", mimeType: `image/${format}`, data: bytes.toString("base64") };
}
