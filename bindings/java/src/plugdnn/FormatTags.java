package plugdnn;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Format tags by name. The library names the canonical ones, and the C headers' table the aliases. */
final class FormatTags {
    private static final Map<String, Integer> VALUES = new HashMap<>();

    static {
        for (int tag = 1; !Library.dnnl_fmt_tag2str(tag).equals("format_tag_last"); ++tag) {
            VALUES.put(Library.dnnl_fmt_tag2str(tag), tag);
        }
        try (InputStream table = FormatTags.class.getResourceAsStream("dnnl_format_aliases.def")) {
            Pattern.compile("ALIAS\\((\\w+), (\\w+)\\)")
                    .matcher(new String(table.readAllBytes(), StandardCharsets.US_ASCII))
                    .results()
                    .forEach(alias -> VALUES.put(alias.group(1), VALUES.get(alias.group(2))));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private FormatTags() {}

    static int valueOf(String name) {
        Integer value = VALUES.get(name);
        if (value == null) throw new IllegalArgumentException("no format tag is named " + name);
        return value;
    }
}
