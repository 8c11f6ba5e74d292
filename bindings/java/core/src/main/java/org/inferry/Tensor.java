package org.inferry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * An immutable array of any rank. It is a plain Java object, which holds no native memory and needs no closing.
 *
 * @param <T> unused, so that code which was written for TensorFlow's typed tensors compiles
 */
public final class Tensor<T> implements AutoCloseable {
  private final DataType type;
  final long[] shape;
  /** A flat array of the type's elements, or a direct ByteBuffer of just them. */
  final Object data;

  Tensor(DataType type, long[] shape, Object data) {
    this.type = type;
    this.shape = shape;
    this.data = data;
  }

  /** Copies a number, a String, or an array of primitives or Strings of any rank. A byte[] counts as one string. */
  public static <T> Tensor<T> create(Object value) {
    return create(value, NestedArrays.usualType(value));
  }

  /** The same, where the Java type leaves a choice, as bytes do for {@link DataType#UINT8}. */
  public static <T> Tensor<T> create(Object value, DataType type) {
    long[] shape = NestedArrays.shapeOf(value, type);
    return new Tensor<>(type, shape, NestedArrays.flatten(value, type, shape));
  }

  /** Copies what remains of a FloatBuffer, IntBuffer, LongBuffer, DoubleBuffer or ShortBuffer. */
  public static <T> Tensor<T> create(long[] shape, Buffer buffer) {
    return create(Buffers.usualType(buffer), shape, buffer);
  }

  /** Copies what remains of a buffer. A ByteBuffer must be in the machine's byte order. */
  public static <T> Tensor<T> create(DataType type, long[] shape, Buffer buffer) {
    long[] sizes = shape.clone();
    Buffers.requireFit(buffer, type, sizes);
    return new Tensor<>(type, sizes, Buffers.read(buffer, type));
  }

  /** Uses what remains of a direct buffer in place: each run reads what it holds then. */
  public static <T> Tensor<T> wrap(DataType type, long[] shape, ByteBuffer direct) {
    if (!direct.isDirect()) throw new IllegalArgumentException("the buffer is not direct. Use Tensor.create().");
    long[] sizes = shape.clone();
    Buffers.requireFit(direct, type, sizes);
    return new Tensor<>(type, sizes, direct.slice());
  }

  public DataType dataType() {
    return type;
  }

  public long[] shape() {
    return shape.clone();
  }

  public int numDimensions() {
    return shape.length;
  }

  public int numElements() {
    return NestedArrays.count(shape);
  }

  /** The same elements, in row-major order, under another shape. */
  public Tensor<T> reshape(long... sizes) {
    if (NestedArrays.count(sizes) != numElements()) {
      throw new IllegalArgumentException("a " + this + " cannot take the shape " + Arrays.toString(sizes));
    }
    return new Tensor<>(type, sizes.clone(), data);
  }

  /** Fills and returns an array of this shape. Strings go to Strings or to byte arrays. */
  public <U> U copyTo(U array) {
    NestedArrays.unflatten(flat(), type, shape, array);
    return array;
  }

  /** A new array of this shape, such as a float[][] or a String[]; or a boxed value for a scalar. */
  public Object toArray() {
    if (shape.length == 0) return type == DataType.STRING ? stringValue() : Array.get(flat(), 0);
    int[] sizes = Arrays.stream(shape).mapToInt(Math::toIntExact).toArray();
    return copyTo(Array.newInstance(type == DataType.STRING ? String.class : type.element, sizes));
  }

  /** Appends the elements in row-major order. */
  public void writeTo(Buffer buffer) {
    Buffers.write(flat(), type, buffer);
  }

  public float floatValue() {
    return ((float[]) only(float.class))[0];
  }

  public double doubleValue() {
    return ((double[]) only(double.class))[0];
  }

  public int intValue() {
    return ((int[]) only(int.class))[0];
  }

  public long longValue() {
    return ((long[]) only(long.class))[0];
  }

  public boolean booleanValue() {
    return ((boolean[]) only(boolean.class))[0];
  }

  public byte[] bytesValue() {
    return ((byte[][]) only(byte[].class))[0].clone();
  }

  public String stringValue() {
    return new String(bytesValue(), UTF_8);
  }

  /** Does nothing: the tensor stays usable, and is collected like any other object. */
  @Override
  public void close() {}

  @Override
  public String toString() {
    return type + " tensor with shape " + Arrays.toString(shape);
  }

  private Object only(Class<?> element) {
    if (type.element != element || numElements() != 1) {
      throw new IllegalArgumentException("a " + this + " is not one " + element.getSimpleName());
    }
    return flat();
  }

  private Object flat() {
    if (!(data instanceof ByteBuffer)) return data;
    return Buffers.read(((ByteBuffer) data).duplicate().order(ByteOrder.nativeOrder()), type);
  }
}
