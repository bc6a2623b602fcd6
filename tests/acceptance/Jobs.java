import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.StringTokenizer;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedPartitioner;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/** The jobs that fastmr is compared with. Each five arguments are one of them. */
public class Jobs {
  public static class Words extends Mapper<LongWritable, Text, Text, LongWritable> {
    private final Text word = new Text();
    private final LongWritable one = new LongWritable(1);
    private boolean atSingleSpaces;

    @Override
    protected void setup(Context context) {
      atSingleSpaces = context.getConfiguration().get("rule").equals("single-space");
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      if (atSingleSpaces) {
        for (String piece : line.toString().split(" ")) emit(piece, context);
      } else {
        StringTokenizer tokens = new StringTokenizer(line.toString());
        while (tokens.hasMoreTokens()) emit(tokens.nextToken(), context);
      }
    }

    private void emit(String text, Context context) throws IOException, InterruptedException {
      word.set(text);
      context.write(word, one);
    }
  }

  /** Each line is a key, to see how key fields partition and sort it. */
  public static class Keys extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(line, new Text());
    }
  }

  static void runHadoop(String rule, String input, String output, int reducers, String options)
      throws Exception {
    Configuration conf = new Configuration();
    conf.set("rule", rule);
    conf.set("mapreduce.framework.name", "local");
    conf.set("fs.defaultFS", "file:///");
    conf.set("hadoop.tmp.dir", output + "-work");
    conf.set("mapreduce.jobtracker.staging.root.dir", output + "-work");
    conf.setInt("mapreduce.local.map.tasks.maximum", Runtime.getRuntime().availableProcessors());
    conf.setInt("mapreduce.task.io.sort.mb", 256);
    conf.setInt("mapreduce.client.completion.pollinterval", 20);
    Job job = Job.getInstance(conf);
    job.setNumReduceTasks(reducers);
    job.setOutputKeyClass(Text.class);
    if (rule.equals("keys")) {
      String[] partitionThenSort = options.split("\\|", -1);
      conf = job.getConfiguration();
      conf.set("mapreduce.map.output.key.field.separator", ",");
      conf.set("mapreduce.partition.keypartitioner.options", partitionThenSort[0]);
      conf.set("mapreduce.partition.keycomparator.options", partitionThenSort[1]);
      job.setMapperClass(Keys.class);
      job.setOutputValueClass(Text.class);
      job.setPartitionerClass(KeyFieldBasedPartitioner.class);
      job.setSortComparatorClass(KeyFieldBasedComparator.class);
    } else {
      job.setMapperClass(Words.class);
      job.setOutputValueClass(LongWritable.class);
      job.setCombinerClass(LongSumReducer.class);
      job.setReducerClass(LongSumReducer.class);
    }
    FileInputFormat.addInputPath(job, new Path(input));
    FileOutputFormat.setOutputPath(job, new Path(output));
    if (!job.waitForCompletion(false)) throw new IOException("the job failed");
  }

  static void runStreams(String input, String output) throws IOException {
    List<String> lines =
        Files.readAllLines(Paths.get(input)).stream()
            .flatMap(line -> Arrays.stream(line.split("\\W+")))
            .filter(word -> !word.isEmpty())
            .collect(Collectors.groupingBy(word -> word, TreeMap::new, Collectors.counting()))
            .entrySet()
            .stream()
            .map(entry -> entry.getKey() + "\t" + entry.getValue())
            .collect(Collectors.toList());
    Files.createDirectory(Paths.get(output));
    Files.write(Paths.get(output, "part-r-00000"), lines, StandardCharsets.UTF_8);
    Files.createFile(Paths.get(output, "_SUCCESS"));
  }

  /** Takes: rule, input, output folder, reducers, key options; and so on. */
  public static void main(String[] args) throws Exception {
    for (int i = 0; i < args.length; i += 5) {
      if (args[i].equals("ascii")) {
        runStreams(args[i + 1], args[i + 2]);
      } else {
        runHadoop(args[i], args[i + 1], args[i + 2], Integer.parseInt(args[i + 3]), args[i + 4]);
      }
    }
  }
}
