import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs HDFS on loopback in the given folder, prints the name node's port, and stops when its input ends. */
public final class MiniHdfs {
  public static void main(String[] arguments) throws Exception {
    Configuration configuration = new Configuration();
    configuration.set("dfs.permissions.enabled", "false");
    try (MiniDFSCluster cluster = new MiniDFSCluster.Builder(configuration, new File(arguments[0])).build()) {
      cluster.waitActive();
      System.out.println(cluster.getNameNodePort());
      while (System.in.read() >= 0) continue;
    }
    System.exit(0);
  }
}
