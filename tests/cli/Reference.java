import java.util.Random;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;
import org.HdrHistogram.HistogramLogWriter;

/** HdrHistogram's Java reference, as a reader and a writer for test_histlog.py. */
public class Reference {
    static final double[] PERCENTILES = {50, 90, 99, 99.9, 99.99, 99.999, 100};

    static void printFigures(String name, Histogram histogram) {
        System.out.print(name + " " + histogram.getTotalCount());
        for (double percent : PERCENTILES) {
            System.out.print(" " + histogram.getValueAtPercentile(percent));
        }
        System.out.println();
    }

    /** Prints the first interval's start and end in ms, its figures, and its table. */
    static void read(String path) throws Exception {
        Histogram interval = (Histogram) new HistogramLogReader(path).nextIntervalHistogram();
        System.out.println(interval.getStartTimeStamp() + " " + interval.getEndTimeStamp());
        printFigures("untagged", interval);
        interval.outputPercentileDistribution(System.out, 1000.0);
    }

    /** Writes a tag for each precision and unit, and prints the figures of each. */
    static void write(String path) throws Exception {
        HistogramLogWriter log = new HistogramLogWriter(path);
        log.outputLogFormatVersion();
        log.outputStartTime(1700000000000L);
        log.outputLegend();
        Random random = new Random(1);
        for (int digits = 0; digits <= 5; digits++) {
            for (long lowest : new long[] {1, 1000}) {
                String tag = digits + "_" + lowest;
                Histogram sum = new Histogram(lowest, 3600000000000L, digits);
                for (int second = 0; second < 3; second++) {
                    Histogram interval = new Histogram(sum);
                    for (int sample = 0; sample < 5000; sample++) {
                        interval.recordValue((long) Math.pow(3e10, random.nextDouble()));
                    }
                    interval.setTag(tag);
                    log.outputIntervalHistogram(second, second + 1, interval);
                    sum.add(interval);
                }
                printFigures(tag, sum);
            }
        }
        log.close();
    }

    public static void main(String[] words) throws Exception {
        if (words[0].equals("read")) {
            read(words[1]);
        } else {
            write(words[1]);
        }
    }
}
