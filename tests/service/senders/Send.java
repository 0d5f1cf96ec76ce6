import co.elastic.clients.elasticsearch.ElasticsearchClient;
import co.elastic.clients.elasticsearch._helpers.bulk.BulkIngester;
import co.elastic.clients.elasticsearch.core.BulkResponse;
import co.elastic.clients.json.jackson.JacksonJsonpMapper;
import co.elastic.clients.transport.rest_client.RestClientTransport;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.http.HttpHost;
import org.elasticsearch.client.RestClient;

/** Sends the records on standard input with the ingester, then reads two replies of each kind. */
class Send {
    public static void main(String[] arguments) throws Exception {
        String index = arguments[1];
        JsonNode records = new ObjectMapper().readTree(System.in), first = records.get(0);
        try (RestClient http = RestClient.builder(HttpHost.create(arguments[0])).build()) {
            var client = new ElasticsearchClient(new RestClientTransport(http, new JacksonJsonpMapper()));
            try (BulkIngester<Void> ingester =
                    BulkIngester.of(b -> b.client(client).maxOperations(7).maxConcurrentRequests(1))) {
                for (JsonNode record : records) {
                    String id = record.get("id").asText();
                    ingester.add(o -> o.index(i -> i.index(index).id(id).document(record)));
                }
            }
            for (String id : new String[] {first.get("id").asText(), "again"}) {
                BulkResponse bulk =
                        client.bulk(b -> b.operations(o -> o.index(i -> i.index(index).id(id).document(first))));
                System.out.println(bulk.items().get(0).result());
                System.out.println(client.index(i -> i.index(index).id(id).document(first)).result());
            }
        }
    }
}
