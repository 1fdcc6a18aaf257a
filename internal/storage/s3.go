package storage

import (
	"context"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/unspool/unspool/core/fault"
	"github.com/unspool/unspool/core/listing"
)

// splitS3 takes the key as it is written: nothing in it is escaped.
func splitS3(name string) (bucket, key string, err error) {
	_, rest, _ := strings.Cut(name, "://")
	if bucket, key, _ = strings.Cut(rest, "/"); bucket == "" || strings.ContainsAny(bucket, ":@?#*[% ") {
		return "", "", fault.New(fault.InvalidRequest, "it is not like s3://BUCKET/KEY; credentials and the endpoint come from the AWS settings")
	}
	return bucket, key, nil
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func (s *s3Service) get(ctx context.Context, name string, want request) (*response, error) {
	bucket, key, err := splitS3(name)
	if err != nil {
		return nil, err
	}
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, fault.New(fault.SourceNotFound, "it names a folder, not a file")
	}
	var out *s3.GetObjectOutput
	err = s.call(ctx, bucket, func(client *s3.Client, region func(*s3.Options)) (err error) {
		out, err = client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &bucket, Key: &key, Range: optional(want.byteRange), IfMatch: optional(want.ifMatch), RequestPayer: requestPayer(),
		}, region)
		return err
	})
	if err != nil {
		return nil, err
	}
	return newResponse(middleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response).Response, out.Body)
}

// list has the last prefix so far in its token, beside the server's own, since some
// servers repeat a prefix whose keys reach over the end of a page.
func (s *s3Service) list(ctx context.Context, prefix, token string) (page listing.Page, err error) {
	bucket, folder, err := splitS3(prefix)
	if err != nil {
		return page, err
	}
	token, lastPrefix, _ := strings.Cut(token, "\n")
	var out *s3.ListObjectsV2Output
	err = s.call(ctx, bucket, func(client *s3.Client, region func(*s3.Options)) (err error) {
		out, err = client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
			Bucket: &bucket, Prefix: &folder, Delimiter: aws.String("/"), ContinuationToken: optional(token), RequestPayer: requestPayer(),
			EncodingType: types.EncodingTypeUrl, // XML cannot hold every key.
		}, region)
		return err
	})
	if err != nil {
		return page, err
	}
	nameOf := func(key *string) string {
		if plain, err := url.QueryUnescape(aws.ToString(key)); err == nil && out.EncodingType == types.EncodingTypeUrl {
			key = &plain
		}
		return strings.TrimSuffix(prefix, folder) + aws.ToString(key)
	}
	for _, child := range out.CommonPrefixes {
		if name := nameOf(child.Prefix); name != lastPrefix {
			page.Prefixes, lastPrefix = append(page.Prefixes, name), name
		}
	}
	for _, child := range out.Contents {
		if name := nameOf(child.Key); !strings.HasSuffix(name, "/") { // Consoles mark a folder with such a key.
			page.Leaves = append(page.Leaves, listing.Leaf{Name: name, Fingerprint: listing.Fingerprint{
				Size: aws.ToInt64(child.Size), Modified: aws.ToTime(child.LastModified).UTC(), ETag: bareETag(aws.ToString(child.ETag)),
			}})
		}
	}
	if next := aws.ToString(out.NextContinuationToken); aws.ToBool(out.IsTruncated) {
		if next == "" || next == token {
			return listing.Page{}, fault.New(fault.StorageError, "the server lists only a part of the folder, and no way to the rest; it must support ListObjectsV2")
		}
		page.Next = next + "\n" + lastPrefix
	}
	return page, nil
}

func (*s3Service) sibling(name, other string) string {
	return name[:strings.LastIndex(name, "/")+1] + other
}
