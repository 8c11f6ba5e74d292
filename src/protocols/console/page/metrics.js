// The server's Prometheus metrics, as what happened between one reading and the next.

const WINDOW_SECONDS = 120;
const RECENT_SECONDS = 5;

const WANTED = /^(?::tensorflow:serving:request_(count|latency_bucket|latency_sum)|process_(\w+))(?:\{(.*)\})? (\S+)$/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

function parseLabels(text = "") {
  const unescape = (value) => value.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));
  return Object.fromEntries([...text.matchAll(LABEL)].map(([, name, value]) => [name, unescape(value)]));
}

// `buckets` maps a bound in milliseconds to the number of requests that took no longer.
const noCounts = () => ({ answered: 0, failed: 0, totalMs: 0, buckets: new Map() });

function addBucket(counts, bound, count) {
  counts.buckets.set(bound, (counts.buckets.get(bound) ?? 0) + count);
}

function addCounts(sum, counts, sign = 1) {
  for (const key of ["answered", "failed", "totalMs"]) sum[key] += sign * counts[key];
  for (const [bound, count] of counts.buckets) addBucket(sum, bound, sign * count);
  return sum;
}

function parseReading(text) {
  const reading = { time: performance.now() / 1000, models: new Map(), process: {} };
  for (const line of text.split("\n")) {
    const [, series, gauge, labelText, valueText] = WANTED.exec(line) ?? [];
    const value = Number(valueText);
    if (gauge) reading.process[gauge] = value;
    if (!series) continue;
    const { model_name: name, status, le } = parseLabels(labelText);
    if (!reading.models.has(name)) reading.models.set(name, noCounts());
    const counts = reading.models.get(name);
    if (series === "count") counts[status === "OK" ? "answered" : "failed"] += value;
    else if (series === "latency_sum") counts.totalMs += value / 1000;
    else addBucket(counts, le === "+Inf" ? Infinity : le / 1000, value);
  }
  return reading;
}

// Within its bucket, as Prometheus's histogram_quantile does.
function quantile({ buckets }, share) {
  const rank = share * buckets.get(Infinity);
  let [lowerBound, below] = [0, 0];
  for (const [bound, count] of [...buckets].sort(([a], [b]) => a - b)) {
    if (count >= rank && bound < Infinity)
      return lowerBound + ((bound - lowerBound) * (rank - below)) / (count - below);
    [lowerBound, below] = [bound < Infinity ? bound : lowerBound, count];
  }
  return lowerBound;
}

/** Rates for each second, and latencies in milliseconds, which are undefined if nothing was answered. */
function summarize(intervals, name) {
  const counts = intervals.reduce((sum, { models }) => addCounts(sum, models.get(name) ?? noCounts()), noCounts());
  const seconds = intervals.reduce((sum, interval) => sum + interval.seconds, 0) || 1;
  const latency = counts.answered > 0 && { mean: counts.totalMs / counts.answered, p99: quantile(counts, 0.99) };
  return { answered: counts.answered / seconds, failed: counts.failed / seconds, ...latency };
}

export class History {
  #last;
  #intervals = [];
  memoryBytes;
  cores;

  add(text) {
    const [before, now] = [this.#last, parseReading(text)];
    this.#last = now;
    this.memoryBytes = now.process.resident_memory_bytes;
    this.#intervals = this.#intervals.filter(({ time }) => time > now.time - WINDOW_SECONDS);
    const cpuSeconds = now.process.cpu_seconds_total - before?.process.cpu_seconds_total;
    // Counters start again when the server does.
    if (!(cpuSeconds >= 0) || now.time - before.time > WINDOW_SECONDS) return;
    const models = new Map();
    for (const [name, counts] of now.models) {
      const change = addCounts(addCounts(noCounts(), counts), before.models.get(name) ?? noCounts(), -1);
      if (change.answered >= 0 && change.failed >= 0 && change.answered + change.failed > 0) models.set(name, change);
    }
    this.cores = cpuSeconds / (now.time - before.time);
    this.#intervals.push({ time: now.time, seconds: now.time - before.time, models });
  }

  /** A summary of each interval, with its `age` in seconds. */
  points(name) {
    return this.#intervals.map((interval) => ({
      age: this.#last.time - interval.time,
      ...summarize([interval], name),
    }));
  }

  recent(name) {
    const intervals = this.#intervals.filter(({ time }) => time > this.#last.time - RECENT_SECONDS);
    return summarize(intervals, name);
  }

  whole(name) {
    return summarize(this.#intervals, name);
  }
}
