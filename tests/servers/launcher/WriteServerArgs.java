import java.nio.file.Path;
import org.elasticsearch.bootstrap.ServerArgs;
import org.elasticsearch.common.io.stream.OutputStreamStreamOutput;
import org.elasticsearch.common.logging.LogConfigurator;
import org.elasticsearch.common.settings.KeyStoreWrapper;
import org.elasticsearch.common.settings.Settings;

/** Prints the binary start-up message that Elasticsearch expects on its standard input. */
public class WriteServerArgs {
    public static void main(String[] arguments) throws Exception {
        LogConfigurator.configureESLogging();
        Path config = Path.of(arguments[1]);
        Settings settings = Settings.builder()
            .loadFromPath(config.resolve("elasticsearch.yml"))
            .put("path.home", arguments[0])
            .build();
        Path logs = Path.of(settings.get("path.logs"));
        try (var out = new OutputStreamStreamOutput(System.out)) {
            new ServerArgs(false, false, null, KeyStoreWrapper.create(), settings, config, logs)
                .writeTo(out);
        }
    }
}
