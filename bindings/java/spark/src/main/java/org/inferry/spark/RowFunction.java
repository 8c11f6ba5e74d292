package org.inferry.spark;

import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.UDFRegistration;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.inferry.rows.Output;
import org.inferry.rows.Plan;

/** A plan as a SQL function. Spark has an interface for each count of arguments, and a proxy stands for any of them. */
final class RowFunction implements InvocationHandler, Serializable {
  private static final long serialVersionUID = 1;
  private static final int MOST_ARGUMENTS = 22;

  private final JobModel model;
  private final Plan plan;

  RowFunction(JobModel model, Plan plan) {
    this.model = model;
    this.plan = plan;
  }

  void register(SparkSession spark, String name, int arguments) {
    if (arguments < 1 || arguments > MOST_ARGUMENTS) {
      throw new IllegalArgumentException(
          "a function takes from 1 to " + MOST_ARGUMENTS + " inputs, not " + arguments + ". Use transform().");
    }
    List<Output> columns = plan.columns();
    DataType type =
        columns.size() == 1 ? SparkTypes.typeOf(columns.get(0)) : SparkTypes.withColumns(new StructType(), columns);
    try {
      Class<?> kind = Class.forName("org.apache.spark.sql.api.java.UDF" + arguments);
      Object function = Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {kind}, this);
      UDFRegistration.class.getMethod("register", String.class, kind, DataType.class)
          .invoke(spark.udf(), name, function, type);
    } catch (ReflectiveOperationException problem) {
      throw new IllegalStateException("Spark did not register the function " + name, problem);
    }
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws ReflectiveOperationException {
    if (method.getName().equals("equals")) return proxy == arguments[0];
    if (method.getDeclaringClass() == Object.class) return method.invoke(this, arguments);
    Object[] cells = plan.scoreOne(model.get(), Arrays.stream(arguments).map(SparkTypes::toCell).toArray());
    return cells.length == 1 ? cells[0] : RowFactory.create(cells);
  }
}
