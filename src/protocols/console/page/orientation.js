// Makes the browser show a picture the way up that the model sees it.

const latin1 = (bytes) => new TextDecoder("latin1").decode(bytes);
const EXIF_PREFIX = "Exif\0\0";
const LONGEST_SEGMENT = 65000;

// Where a WebP file has its EXIF chunk, and that chunk's content.
function webpExif(bytes) {
  const view = new DataView(bytes.buffer);
  for (let at = 12; at + 8 <= bytes.length; ) {
    const size = view.getUint32(at + 4, true);
    if (latin1(bytes.subarray(at, at + 4)) === "EXIF") return { at, content: bytes.subarray(at + 8, at + 8 + size) };
    at += 8 + size + (size % 2);
  }
  return undefined;
}

// Not every browser turns a WebP picture by its EXIF block, and all turn a JPEG.
async function asTurnedJpeg(stored, exif) {
  const picture = await createImageBitmap(stored);
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  canvas.getContext("2d").drawImage(picture, 0, 0);
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
  const start = latin1(exif.subarray(0, EXIF_PREFIX.length)) === EXIF_PREFIX ? EXIF_PREFIX.length : 0;
  const tags = exif.subarray(start, LONGEST_SEGMENT);
  const length = 2 + EXIF_PREFIX.length + tags.length;
  const marker = Uint8Array.of(0xff, 0xe1, length >> 8, length & 0xff);
  return new Blob([jpeg.slice(0, 2), marker, EXIF_PREFIX, tags, jpeg.slice(2)]);
}

/** The file to show. An EXIF block that is not to count has its name spoilt. */
export async function oriented(file, upright) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const head = latin1(bytes.subarray(0, 1 << 17));
  if (head.startsWith("WEBP", 8)) {
    const exif = webpExif(bytes);
    if (!exif) return file;
    bytes[exif.at] += 1;
    const stored = new Blob([bytes]);
    return upright ? asTurnedJpeg(stored, exif.content).catch(() => file) : stored;
  }
  const at = head.search(head.startsWith("PNG", 1) ? /eXIf/ : /(?<=\xff\xe1..)Exif\0\0/s);
  if (upright || at < 0) return file;
  bytes[at] += 1;
  return new Blob([bytes]);
}
