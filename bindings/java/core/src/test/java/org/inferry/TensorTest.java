package org.inferry;

import static org.inferry.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Collections;
import org.junit.jupiter.api.Test;

class TensorTest {
  private static Tensor<?> echo(String type, Object value) {
    try (Model model = Fixtures.load("identity-" + type + ".onnx")) {
      return Fixtures.run(model, value);
    }
  }

  private static void assertEchoed(String type, Object value) {
    assertArrayEquals(new Object[] {value}, new Object[] {echo(type, value).toArray()});
  }

  @Test
  void everyTypeAndRankComesBackAsItWent() {
    assertEchoed("float32", new float[][][] {{{1, Float.NaN}}, {{-0f, Float.MAX_VALUE}}});
    assertEchoed("float64", new double[] {1.0 / 3});
    assertEchoed("int64", new long[][] {{Long.MIN_VALUE}, {Long.MAX_VALUE}});
    assertEchoed("int32", 7);
    assertEchoed("int16", new short[] {-2, 3});
    assertEchoed("float16", new short[] {0x3c00});
    assertEchoed("uint8", new byte[][] {{-1, 2}});
    assertEchoed("bool", new boolean[] {true, false});
    assertEchoed("float32", new float[2][0]);
    assertEchoed("float32", new float[0][0]);
  }

  @Test
  void stringsAreRealUtf8() {
    assertEchoed("string", new String[][] {{"", "a\0b"}, {"中文", "😀"}});
    assertArrayEquals(
        new byte[] {(byte) 0xf0, (byte) 0x9f, (byte) 0x98, (byte) 0x80}, echo("string", "😀").bytesValue());
    byte[][] notText = {{-1, 0}, {}};
    assertArrayEquals(notText, echo("string", notText).copyTo(new byte[2][]));
    try (Model model = Fixtures.load("names.onnx")) {
      assertEquals(3f, model.run(Collections.singletonMap("输入😀", new float[] {3})).get("sortie é").floatValue());
    }
  }

  @Test
  void aDirectBufferIsReadInPlaceAtAnyOffset() {
    for (int offset = 0; offset < 2; offset++) {
      ByteBuffer buffer = ByteBuffer.allocateDirect(8 + offset).order(ByteOrder.nativeOrder());
      ((Buffer) buffer).position(offset);
      Tensor<?> tensor = Tensor.wrap(DataType.FLOAT, new long[] {2}, buffer);
      buffer.putFloat(5).putFloat(6);
      assertArrayEquals(new float[] {5, 6}, echo("float32", tensor).copyTo(new float[2]));
      assertArrayEquals(new float[] {5, 6}, tensor.copyTo(new float[2]));
    }
  }

  @Test
  void buffersAreCopiedInAndOut() {
    FloatBuffer out = FloatBuffer.allocate(3).put(9);
    Tensor.create(new long[] {1, 2}, FloatBuffer.wrap(new float[] {1, 2})).writeTo(out);
    assertArrayEquals(new float[] {9, 1, 2}, out.array());
  }

  @Test
  void aTensorOutlivesItsArrayAndItsClose() {
    int[] array = {1};
    Tensor<?> tensor = Tensor.create(array);
    array[0] = 2;
    tensor.close();
    assertEquals(1, tensor.intValue());
  }

  @Test
  void badArraysAreRefused() {
    assertRefused("ragged", () -> Tensor.create(new int[][] {{1, 2}, {3}}));
    assertRefused("null", () -> Tensor.create(new int[][] {{1}, null}));
    assertRefused("null", () -> Tensor.create(new String[] {null}));
    assertRefused("null", () -> Tensor.create(null));
    assertRefused("java.lang.Integer[]", () -> Tensor.create(new Integer[] {1}));
    assertRefused("shape [2]", () -> Tensor.create(new int[2]).copyTo(new int[3]));
    assertRefused("INT32", () -> Tensor.create(new int[2]).copyTo(new float[2]));
    assertRefused("remain", () -> Tensor.create(new long[] {3}, FloatBuffer.allocate(2)));
    assertRefused("too large", () -> Tensor.create(new long[] {1L << 40, 1L << 40}, FloatBuffer.allocate(0)));
    assertRefused("byte order", () -> Tensor.create(DataType.FLOAT, new long[] {1}, ByteBuffer.allocate(4)));
  }
}
