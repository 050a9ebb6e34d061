import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

/** Keeps a JVM in its own C++: run with -Xcomp, it mostly compiles and collects garbage. */
public class Churn {
    public static void main(String[] arguments) {
        Pattern digits = Pattern.compile("(\\d)\\1+");
        Map<String, List<Integer>> kept = new TreeMap<>();
        for (int round = 0; round < 12; round++) {
            kept.putAll(IntStream.range(0, 20_000).boxed()
                .collect(Collectors.groupingBy(n -> digits.matcher(Integer.toString(n * 31)).replaceAll("x"))));
            if (round % 2 == 0) System.gc();
        }
        System.out.println(String.format("%d keys", kept.size()));
    }
}
