import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.HdrHistogram.AbstractHistogram;
import org.HdrHistogram.DoubleHistogram;
import org.HdrHistogram.EncodableHistogram;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;
import org.HdrHistogram.HistogramLogWriter;
import org.HdrHistogram.IntCountsHistogram;
import org.HdrHistogram.ShortCountsHistogram;

/** HdrHistogram's Java reference, as a reader and a writer for test_histlog.py. */
public class Reference {
    static final double[] PERCENTILES = {50, 90, 99, 99.9, 99.99, 99.999, 100};

    static void printFigures(String name, AbstractHistogram histogram) {
        System.out.print(name + " " + histogram.getTotalCount());
        for (double percent : PERCENTILES) {
            System.out.print(" " + histogram.getValueAtPercentile(percent));
        }
        System.out.println(" " + histogram.getMinValue() + " " + histogram.getMean());
    }

    static void printFigures(String name, DoubleHistogram histogram) {
        System.out.print(name + " " + histogram.getTotalCount());
        for (double percent : PERCENTILES) {
            System.out.print(" " + histogram.getValueAtPercentile(percent));
        }
        System.out.println(" " + histogram.getMinValue() + " " + histogram.getMean());
    }

    /** Prints the figures of each tag in a log of integers. */
    static void sum(String path) throws Exception {
        Map<String, Histogram> sums = new LinkedHashMap<>();
        HistogramLogReader log = new HistogramLogReader(path);
        for (EncodableHistogram row; (row = log.nextIntervalHistogram()) != null;) {
            String tag = row.getTag() == null ? "untagged" : row.getTag();
            Histogram sum = sums.putIfAbsent(tag, (Histogram) row);
            if (sum != null) {
                sum.setAutoResize(true);
                sum.add((Histogram) row);
            }
        }
        sums.forEach(Reference::printFigures);
    }

    /** The log reader refuses what is not compressed, and V0 with counts of under 8 bytes. */
    static AbstractHistogram decode(ByteBuffer bytes, boolean compressed) throws Exception {
        int wordBytes = bytes.getInt(0) >> 4 & 15;
        AbstractHistogram row;
        if (wordBytes == 2) {
            row = compressed ? ShortCountsHistogram.decodeFromCompressedByteBuffer(bytes, 0)
                             : ShortCountsHistogram.decodeFromByteBuffer(bytes, 0);
        } else if (wordBytes == 4) {
            row = compressed ? IntCountsHistogram.decodeFromCompressedByteBuffer(bytes, 0)
                             : IntCountsHistogram.decodeFromByteBuffer(bytes, 0);
        } else {
            row = compressed ? Histogram.decodeFromCompressedByteBuffer(bytes, 0)
                             : Histogram.decodeFromByteBuffer(bytes, 0);
        }
        return row;
    }

    /** Prints the figures of each row. All are tagged. */
    static void rows(String path, boolean compressed) throws Exception {
        for (String row : Files.readAllLines(Path.of(path))) {
            String[] fields = row.split(",");
            ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(fields[4]));
            printFigures(fields[0].substring(4), decode(bytes, compressed));
        }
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
                        interval.recordValue((long) Math.pow(3e12, random.nextDouble()));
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

    /** Writes a tag of DoubleHistograms for each scale, and prints the figures of each. */
    static void writeDoubles(String path) throws Exception {
        HistogramLogWriter log = new HistogramLogWriter(path);
        Random random = new Random(1);
        for (double scale : new double[] {1e-7, 0.3, 1e9}) {
            for (int intervals : new int[] {1, 3}) {
                String tag = intervals + "_" + scale;
                DoubleHistogram sum = new DoubleHistogram(3);
                for (int second = 0; second < intervals; second++) {
                    DoubleHistogram interval = new DoubleHistogram(3);
                    for (int sample = 0; sample < 5000; sample++) {
                        double value = scale * (1 + 5 * second) * Math.pow(1e4, random.nextDouble());
                        interval.recordValue(value);
                        sum.recordValue(value);
                    }
                    interval.setTag(tag);
                    log.outputIntervalHistogram(second, second + 1, interval);
                }
                DoubleHistogram idle = new DoubleHistogram(3);
                idle.setTag(tag);
                log.outputIntervalHistogram(intervals, intervals + 1, idle);
                printFigures(tag, sum);
            }
        }
        log.close();
    }

    public static void main(String[] words) throws Exception {
        for (int at = 0; at < words.length; at += 2) {
            String path = words[at + 1];
            switch (words[at]) {
                case "read" -> read(path);
                case "sum" -> sum(path);
                case "bare" -> rows(path, false);
                case "compressed" -> rows(path, true);
                case "write" -> write(path);
                case "doubles" -> writeDoubles(path);
                default -> throw new IllegalArgumentException(words[at]);
            }
        }
    }
}
