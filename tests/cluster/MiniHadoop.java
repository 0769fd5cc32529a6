import java.io.File;
import java.io.FileOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/**
 * Runs Hadoop's mini-cluster, with one node, until it is killed.
 *
 * The arguments are the file to write its clients' settings to, then settings as KEY=VALUE.
 */
public class MiniHadoop {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new YarnConfiguration();
        for (int at = 1; at < arguments.length; at++) {
            String[] setting = arguments[at].split("=", 2);
            settings.set(setting[0], setting[1]);
        }
        MiniDFSCluster hdfs = new MiniDFSCluster.Builder(settings).build();
        MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
        yarn.init(settings);
        yarn.start();
        yarn.waitForNodeManagersToConnect(60_000);

        // As on a real cluster, clients are told only where the masters are.
        Configuration client = new Configuration(false);
        client.set("fs.defaultFS", hdfs.getURI().toString());
        client.set("dfs.replication", "1");
        for (String service : new String[] {"", ".scheduler", ".webapp"}) {
            String key = "yarn.resourcemanager" + service + ".address";
            client.set(key, yarn.getConfig().get(key));
        }
        File partial = new File(arguments[0] + ".part");
        try (FileOutputStream stream = new FileOutputStream(partial)) {
            client.writeXml(stream);
        }
        partial.renameTo(new File(arguments[0]));
        Thread.currentThread().join();
    }
}
