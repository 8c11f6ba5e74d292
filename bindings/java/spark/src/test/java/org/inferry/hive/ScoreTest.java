package org.inferry.hive;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.Arrays.asList;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.javaStringObjectInspector;
import static org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory.writableIntObjectInspector;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoFactory;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.inferry.ModelReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The build leaves Spark off this test's class path, as it is under Hive. */
class ScoreTest {
  private static final ObjectInspector INTS =
      ObjectInspectorFactory.getStandardListObjectInspector(writableIntObjectInspector);
  private static final List<IntWritable> ONES = Collections.nCopies(3, new IntWritable(1));

  private final Score score = new Score();

  private static Path fixture(String name) {
    return Paths.get(System.getProperty("inferry.fixtures"), name).normalize();
  }

  private static ObjectInspector literal(Object text) {
    return PrimitiveObjectInspectorFactory.getPrimitiveWritableConstantObjectInspector(
        TypeInfoFactory.stringTypeInfo, new Text(text.toString()));
  }

  private static String initialize(Score function, ObjectInspector... arguments) throws UDFArgumentException {
    return function.initialize(arguments).getTypeName();
  }

  private static Object call(Score function, Object... values) throws HiveException {
    return function.evaluate(
        Arrays.stream(values).map(GenericUDF.DeferredJavaObject::new).toArray(GenericUDF.DeferredObject[] ::new));
  }

  @Test
  void scoresARowAndNamesABadOne() throws Exception {
    assertEquals("array<float>", initialize(score, literal(fixture("doubled.onnx")), INTS));
    assertEquals(asList(3f, 3f, 3f), call(score, null, ONES));
    assertNull(call(score, null, null));
    String message = assertThrows(HiveException.class, () -> call(score, null, ONES.subList(0, 2))).getMessage();
    assertTrue(message.contains("(x=[1, 1])"), message);
  }

  @Test
  void anErrorColumnMakesAStruct() throws Exception {
    ObjectInspector options = ObjectInspectorFactory.getStandardConstantMapObjectInspector(
        javaStringObjectInspector, javaStringObjectInspector, Collections.singletonMap("error_column", "error"));
    assertEquals("struct<found:float,error:string>",
        initialize(score, literal(fixture("lookup.onnx")), literal("ids"), writableIntObjectInspector, options));
    assertEquals(asList(20f, null), call(score, null, null, new IntWritable(1), null));
    assertTrue(call(score, null, null, new IntWritable(9), null).toString().contains("'pick'"));
  }

  @Test
  void aCopyKeepsTheContentThatTheQueryWasCompiledWith(@TempDir Path folder) throws Exception {
    Path file = Files.copy(fixture("doubled.onnx"), folder.resolve("a model%20.onnx"));
    initialize(score, literal(file), INTS);
    Files.copy(fixture("tripled.onnx"), file, REPLACE_EXISTING);
    Score copy = new Score();
    score.copyToNewInstance(copy);
    initialize(copy, literal(file), INTS);
    assertEquals(asList(3f, 3f, 3f), call(copy, null, ONES));
  }

  @Test
  void misuseIsRefusedAtCompileTime() {
    ObjectInspector model = literal(fixture("times.onnx"));
    ObjectInspector[][] calls = {{}, {model}, {javaStringObjectInspector, INTS}, {model, INTS}, {model, INTS, INTS},
        {literal("/no/such/model"), INTS}};
    for (ObjectInspector[] call : calls) assertThrows(UDFArgumentException.class, () -> initialize(score, call));
  }

  @Test
  void aModelReferenceFindsHadoopsFileSystems() {
    String message = assertThrows(RuntimeException.class, () -> ModelReference.of("nothing://here/model")).getMessage();
    assertTrue(message.contains("No FileSystem for scheme"), message);
  }
}
