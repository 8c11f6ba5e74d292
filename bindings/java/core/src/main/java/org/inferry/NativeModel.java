package org.inferry;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** A model's native memory. It is freed once its owner is closed or collected, and the last call has returned. */
final class NativeModel extends PhantomReference<Object> {
  private static final long LEAST_BYTES_BEFORE_COLLECTING = 128L << 20;
  private static final long BYTES_BESIDES_WEIGHTS = 1L << 20;
  private static final int CLOSED = 1 << 30;
  private static final long CLEANER_PATIENCE_MS = 1000;

  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();
  // The lock of OPEN guards these four.
  private static final Set<NativeModel> OPEN = new HashSet<>();
  private static long openBytes;
  private static long bytesBeforeCollecting = LEAST_BYTES_BEFORE_COLLECTING;
  private static boolean isCleaning;

  private final long address;
  private final long bytes;
  /** The calls in progress, plus CLOSED. */
  private final AtomicInteger state = new AtomicInteger();

  NativeModel(Object owner, long address) {
    super(owner, COLLECTED);
    this.address = address;
    // The file's weights, and their packed form.
    bytes = 2 * Native.weightBytes(address) + BYTES_BESIDES_WEIGHTS;
    synchronized (OPEN) {
      OPEN.add(this);
      openBytes += bytes;
      if (!isCleaning) startCleaner();
    }
  }

  /** The collector cannot see native memory, so it is asked to run each time that has doubled. Call before a load. */
  static void makeRoom() {
    synchronized (OPEN) {
      bytesBeforeCollecting = Math.min(bytesBeforeCollecting, Math.max(LEAST_BYTES_BEFORE_COLLECTING, 2 * openBytes));
      if (openBytes < bytesBeforeCollecting) return;
    }
    System.gc();
    try {
      while (closeNextCollected(20)) continue;
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
    }
    synchronized (OPEN) {
      bytesBeforeCollecting = Math.max(LEAST_BYTES_BEFORE_COLLECTING, 2 * openBytes);
    }
  }

  /** The address, which stays valid until exit(). */
  long enter() {
    for (int calls = state.get(); calls < CLOSED; calls = state.get()) {
      if (state.compareAndSet(calls, calls + 1)) return address;
    }
    throw new IllegalStateException("the model has been closed");
  }

  void exit() {
    if (state.decrementAndGet() == CLOSED) Native.free(address);
  }

  void close() {
    synchronized (OPEN) {
      if (!OPEN.remove(this)) return;
      openBytes -= bytes;
    }
    if (state.addAndGet(CLOSED) == CLOSED) Native.free(address);
  }

  private static boolean closeNextCollected(long patienceMs) throws InterruptedException {
    NativeModel collected = (NativeModel) COLLECTED.remove(patienceMs);
    if (collected != null) collected.close();
    return collected != null;
  }

  private static void startCleaner() {
    Thread cleaner = new Thread(NativeModel::clean, "inferry-cleaner");
    cleaner.setDaemon(true);
    cleaner.setContextClassLoader(null);
    cleaner.start();
    isCleaning = true;
  }

  /** Ends with the last model, so that it does not keep a class loader alive. */
  private static void clean() {
    for (boolean goesOn = true; goesOn;) {
      try {
        closeNextCollected(CLEANER_PATIENCE_MS);
      } catch (InterruptedException interruption) {
        goesOn = false;
      }
      synchronized (OPEN) {
        goesOn = goesOn && !OPEN.isEmpty();
        isCleaning = goesOn;
      }
    }
  }
}
