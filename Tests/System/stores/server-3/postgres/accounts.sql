CREATE TABLE public.account (
    id text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    locked bigint NOT NULL
);
CREATE TABLE public.anchor (
    name text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.attempt (
    digest bytea NOT NULL,
    last bigint NOT NULL,
    times text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    "user" text NOT NULL COLLATE pg_catalog."C",
    device text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.biod_version (
    version bigint NOT NULL
);
CREATE TABLE public.challenge (
    nonce bytea NOT NULL,
    device text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);
CREATE TABLE public.handle (
    digest bytea NOT NULL,
    account text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.outbox (
    name text NOT NULL COLLATE pg_catalog."C",
    due bigint NOT NULL,
    tries bigint NOT NULL
);
CREATE TABLE public.probe (
    id bigint NOT NULL,
    filler bytea NOT NULL
);
CREATE TABLE public.sealed (
    "user" text NOT NULL COLLATE pg_catalog."C",
    uid text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    box bytea NOT NULL
);
CREATE TABLE public.session (
    id text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    device text NOT NULL COLLATE pg_catalog."C",
    method text NOT NULL COLLATE pg_catalog."C",
    started bigint NOT NULL,
    used bigint NOT NULL,
    ended bigint NOT NULL,
    ending text NOT NULL COLLATE pg_catalog."C",
    access bytea NOT NULL,
    access_until bigint NOT NULL,
    previous bytea NOT NULL,
    previous_until bigint NOT NULL,
    family bytea NOT NULL,
    refresh bytea NOT NULL,
    previous_refresh bytea DEFAULT '\x'::bytea NOT NULL,
    seed bytea DEFAULT '\x'::bytea NOT NULL,
    proof_age bigint DEFAULT 0 NOT NULL,
    lasting bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.ticket (
    name text NOT NULL COLLATE pg_catalog."C",
    expires bigint NOT NULL
);
INSERT INTO public.account VALUES ('1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', 1798883863098, 0);
INSERT INTO public.account VALUES ('113dc54a-91ee-4b3f-affb-5682967bef68', 1798883863400, 0);
INSERT INTO public.anchor VALUES ('audit key 0000000000000000009', '\x6ca081dc6e00079ba6a9f841819964c1ba914ed5e46040b02c918efe436886b49a84619654354157eea31b17d9e7233c358ddea2267d82d5061f7311ff8445f52115e8138ff70e5c585c7fe02f0cfc642f984e14fd4760bc0d92cff11973aef5bac53400d6b278bf');
INSERT INTO public.anchor VALUES ('key check', '\x5b3f82ff021e1bcc172d3c288e2d69b2cc302033a6a1e7ec430fd6cd71bb1fee2d1a9c900d1adc15');
INSERT INTO public.anchor VALUES ('audit head', '\x4444eb67fa725fb46fc39b87fc9d94927f729139f7f295c4a22a911ec7985e3bda4b95c3838ac6c4a935a236899aa8d8c4601eb5a0bde7ebd020edaf68a5a9f1');
INSERT INTO public.attempt VALUES ('\x4bd5ed4b2f72c677029f19db2fa83c7b94bb85bee8cde47ea0a6d18da66020a9', 1798883863098, '1798883863098');
INSERT INTO public.attempt VALUES ('\x8353f576aa2af0a9b35bb20813efb29951962461258ec9ee89bdf596b3b2b438', 1798883863400, '1798883863400');
INSERT INTO public.attempt VALUES ('\x9767eb104e3d3048cdd0add614c1bd98ce9da163b8aff3e6e3cb0b0df9466093', 1798883863417, '1798883863417');
INSERT INTO public.attempt VALUES ('\x6dbc8f03b30894d736893497f1bee8ce82f753fda1f6abc9cc4b41d3616c9ead', 1798883863464, '1798883863464');
INSERT INTO public.audit VALUES (1, 1798883863112, 'account_created', '1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', '\x8e7c8e87c9cf25a10a4b1a3f54bc6eb76c391f8d7ed50a41d8d529ec8e1400e48cf49b2fc9d6834e0fb20de177168f9ca92bab6dbb9492d0a2557a5701a83bd15ac0f4d5af0e8c75cf8bd32d5e9d4ed97d0093f0734d8e83905c3f2625bd383e14812b157148a55d73d75d63');
INSERT INTO public.audit VALUES (2, 1798883863130, 'link_requested', '1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', '\x52f5ef95f8b2795831568610eaf0719d9b5190160d9e35523fa10f91a3890eb0d2bc7a5d56aaefa8a687963a539ed186b876e39f55968805d343d5e1f3fdb7fb8ac57a0760d0c14118453add8357345a1527531c5d9b4b3eba4f478cf49f9d5f7f62c3eb82f04b');
INSERT INTO public.audit VALUES (3, 1798883863133, 'login_succeeded', '1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', '\x405bc160e5d5c227e5af68951fb333ca0d1dda99e58a13e48a82960f2b83284aacca1254351dd629f9d90ff4a74453a1957341ce000321dc1c6e965c1e40fa04b75cb1ae6547406ee9aacb3c8bddfed698cf8d5028c087455769f500ae7b2f1553c17c552fd7acfbebf06fbfa6a59da39bfe50fbc7ee5f2aa1d6bba63b25a9131d4aa286125a0d0fdf5114e5e27df5dcaafe7cbadcdba8ca5c75dc');
INSERT INTO public.audit VALUES (4, 1798883863405, 'account_created', '113dc54a-91ee-4b3f-affb-5682967bef68', '', '\xdf475ac5f03e2d9d68cd3f39beb554b199e7ea01ffe7304f476d65d3b9486f40dc7d2c88f94b091d569e7e60dc7c62737870a799c7e457689a2300aa387ac88282372e6bcf25e28db8f68db06053ed23dc9aa103cc32a4a74e1ef038836fcce97f09538d73da96a684');
INSERT INTO public.audit VALUES (5, 1798883863406, 'link_requested', '113dc54a-91ee-4b3f-affb-5682967bef68', '', '\x9f91b0f13bd031d572f8a855d3e9d0d802c65fbf68facb11b0c9d675cd8f7088464338197fee4b830d5d1bd872562aabe06d6aea3bcc63d1a4b96a1ed6f5ee5cc03d5c191ace899c602dead5d057d6ae38d1dffd81f298124f58f5283c1eb793ff5bf284716c13');
INSERT INTO public.audit VALUES (6, 1798883863407, 'login_succeeded', '113dc54a-91ee-4b3f-affb-5682967bef68', '', '\xfa20caefcc4d0661cfe354e579709cff26336c1eec0cd187b0f1431dc7662313d791cc29dc08dc13f9caefbdf56eb04437e63b7afa3ec44eb385806debc805379644b8a97fac6f9d0b91784d8b55a22eae961fecb18da9fdc09b17a12c306e9d50c04600a1a6bf1f8c1813b6bdc0aa51ef047dcbc6e74d053372d06e2f6e5c360941ac8fa749ac6104bf7bf80f73b27364c45666e1ae48bf472982');
INSERT INTO public.audit VALUES (7, 1798883863423, 'device_added', '113dc54a-91ee-4b3f-affb-5682967bef68', '200b2b20-a1a5-4df4-a56f-23b5766a7f35', '\x60ecfe5b7adec2d951ed094abf847e244f8d75e395be485cbecf7118eaf783cb02142f274f27a7a5d226b036f5c4a2467acc65717448477f59f7fc1979f5e72d36bb1baef19f6b9d091242f9e01d185371c8dfcf13249881aa79dd65b96cc4540b1e46975fb2104fb09f4096ab95338d8d2a2e');
INSERT INTO public.audit VALUES (8, 1798883863472, 'passkey_added', '113dc54a-91ee-4b3f-affb-5682967bef68', 'b6e3da60-d6be-4862-8c98-0ab778fad481', '\xd080892e7ea9ef936c6e5d1b8de9d287419373b2856095437347f0f2b376ad4635a8b3f7300a32e34b0de114788d857c7aa4327d21ccc104b7699982cb7c54fcff6994dc5bb366bf76da7815b2cd05997461a94fe6ca57d6641ed795fe4050379d19eca5231256');
INSERT INTO public.audit VALUES (9, 1798883864594, 'master_key_rotated', '', '', '\xaf1ef6c6be1634f205ced419b4d46457e8c5bedd8ee9061bf43d1beb249aca57ff3aeb07d91130d8');
INSERT INTO public.audit VALUES (10, 1798883864628, 'signing_key_rotated', '', '', '\x5b3e3e34b054c6de824de94e87b9e98a01770dc31c8307c3af269438fd1b214097371c51c6e6ff17');
INSERT INTO public.audit VALUES (11, 1798883864642, 'token_refreshed', '113dc54a-91ee-4b3f-affb-5682967bef68', '200b2b20-a1a5-4df4-a56f-23b5766a7f35', '\xecd0155a054b3b98cacdfb7ce61b22a71a40bb62e745b451f0cc293e23c2d17463faa4463f0f32d74c5754e9f6da9ca7d9b6f9fac7bd19246d7636a72f7202e4e5d6d9d2836aa9bc8b4e13bb1e485e09ed62c78f8d68f5c6eff4fe472513f69422099cb1e2316905164dffeb9f47e9295a07fc9e12b5ebdc064c8fac4467256682bea38a1f42941a7e58a98202');
INSERT INTO public.biod_version VALUES (1);
INSERT INTO public.biod_version VALUES (2);
INSERT INTO public.biod_version VALUES (3);
INSERT INTO public.handle VALUES ('\xbb4eba58353789227f3c276a819e58f9bacf6303e9dccfa8c05727aff78c9b4c', '1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0');
INSERT INTO public.handle VALUES ('\x7d47481c2668d475d5bc0d3868df35851118c7cf9a86c868d8323ea053df266e', '113dc54a-91ee-4b3f-affb-5682967bef68');
INSERT INTO public.handle VALUES ('\x3aa15819d3ffba379020f1be477788169f6b3ed6fb4f342cb42a26790b8c373e', '113dc54a-91ee-4b3f-affb-5682967bef68');
INSERT INTO public.handle VALUES ('\x67e199cb6f8bde1e16bf2b444cc4dcb0264a5b9e0e6b45dbc432d0e6d4cadcd8', '113dc54a-91ee-4b3f-affb-5682967bef68');
INSERT INTO public.probe VALUES (1, '\x03f5b7f57dddf5279c405369c2b31670');
INSERT INTO public.sealed VALUES ('113dc54a-91ee-4b3f-affb-5682967bef68', '', 'audit', 'key', '\x58e009fb37f27ed331a75434d9bcde1fc6da5f1957d282b63b0c0a56ce985eaf16db82974f3894cf26acaae22b00e49855d20321e9ab7a0539f17615d6a39cba5c2d5a89b12d8d18');
INSERT INTO public.sealed VALUES ('1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', 'account', 'credentials', '\xa81c88b42f37145c102e2039c24a9eec16bd92b7c8971c72992eae064b3a2fcc4a0ebde2356c73fe7fa9ffa200e4c20207d78caa244d6496844f34033b524b1c4a3008dc9869830b1c7e4fade6a2c882673431c5115e881645e6ef48cf257328bb2eca17');
INSERT INTO public.sealed VALUES ('113dc54a-91ee-4b3f-affb-5682967bef68', '', 'account', 'credentials', '\x430d0a05a1cb01433ed8fd3adf1e93d303074f49251eeee404a66a19be883e7e8bfe610f47aba54f25c18069c2e36906f4603e064c4418fb524e6ba250585bdabdcff7576fb9b97209a8192c60f45c66ecbae2de79c5912fbbcf0e0ccd39f59511e212d9767bd6d908c05b8529453e4410dd963e89b45d839f96a74d52d15a50cd3a4ef746834206712e4ce83569483219901fbbfc13fa943b328d0c7ba0cfcc59fbb30f501375edf8b17634c2556ba00cb9f6abec4e67ee0ea1213217c5a99826dbf1d325034f24ef73da9e902ca0cb0beff80b3fbafabf8d195d00795100fee9baac5ca71ebc0715328f37c2ccf7d2624d642bfe8353048fb0ea47f3dcacaf2a27e251c6c2298fee9a9c2aacb62e1ebd33c2090a9ca4a039950575ff40443bb8df5c71c11601d6a22c8b7c5f50865dc17fe7031b5522d2a89a72ec7fe25e4b0e667a511452b912c127bc590bb861c3f768041fb4d7a83981216601f358b3b18c61083cf8f3b9346c4a360482f6713cd307456901caeb02a9420bc113c01826f26be9902ec9d3caf2b681dffabfc0c0a9c5cddafdb078ad7d521edc0bcd4d73cf56060d5c6a1b365bb025ae279e45936558b7c379e5007fbb460b88bfafb2d28981fc703e4947a3ff0ce6cf52602d8267a229663b4d56cc1552d41efabc7793b6792b9b7e3519b83315e7dd5de26a65c4b7f5052d6a7da07b94c9252e5af52ee7747d414730f20d3b7160a5d18635667b0d7b418ddac5d926736609c1ea0378ea24952d1a92e7be7344a05183f9d9e207ee51eeb8cc39af1a5cdcd65f64d1928fa02527a8e5b61b11c700688c5dfd774bf9c7ad4eaf803d771e0c3c22f78c3884180dba3e11483f504b404a827e41465c464b7ff8cef8ba2aebf48a4812f11261c443f2432e4d803e6559c509bd33e3a22c48a70a096e05390d23e37417a8aa1c');
INSERT INTO public.sealed VALUES ('113dc54a-91ee-4b3f-affb-5682967bef68', '', 'account', 'user', '\xc54e1527d923530480bd636ffc699676f33eb63b08a2c96963a55a30d2ab68a1962dc247f74c54c70d9b022be0e34821bd536f795c38675f0a1b696ce8609f83be5905a39ebfeee7e54cdcff12ee5d39398cd132ad61038747219e52938f89840a44565d3587b697a03211636bfc8cef6d270981353e1af42d819689452fb24f33d3cd35b6014cf625b891876a3ab993fada2d6506cfd6195b42a8f3b5d55d320ec763e1f2dd7013819d1c2ec14d07c6cb17fdd6b70f71780a161d05ba39b5a22e198567a2419dab77790138c65d6fe370ac5678dc');
INSERT INTO public.sealed VALUES ('1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', 'account', 'user', '\x23e551191b068c12182ed67ca5e5f12f87946452024453bcb83c39086cdf83849529b4cd06678665c46505b6fdc26ebd5496b4c978fbd5c1e5ade08f26639259db96ab11157bddefa480e052442fd6d2a61745bfd50157751e8bee49f88ad93a5a0cd2849420f1f536f28f45cbef4e52addc5c25294470ecacc24e856a8734d272bc93e2a4f057b8ac6094100642dd7ae7af7962d549cc6da7f387c9822751f1a215ecffb3494f7d8e3a18e3f62f035ef0289b92fb88f317cdeb7617184b2a90ecd7a7ccc3778e4385e8504c17b4');
INSERT INTO public.sealed VALUES ('1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', 'audit', 'key', '\x4bac9686d1a2370ea92222e6d404473572224ef12635923464ef561bedbf7528ae55612e86d616eae6e50f77fb96689356aa9f9e66f19dce5816935c220e41558afa470d0d92f716');
INSERT INTO public.sealed VALUES ('server', '', 'index', 'key', '\x5d88ff6f642c0fcd510bfcd990681b9d76efd3c9438cda4797f0e99b7ad530de66383e09d793ec6b5c35a388026cfd96db68781967ca24f4713572de74f1f9242fd6900ab73b85e83565f801e6f16d012f29eeff3e0154a2dd2e3f69782b10ca79ca78e6431d9e65');
INSERT INTO public.sealed VALUES ('server', '', 'index', 'upgraded', '\x023fcabb4383c2058f880e91769b83ee813f8b0709bb17dd86d71d7d8e0d663453b59904d97b6c2278828d578e411c4295e864ad30');
INSERT INTO public.sealed VALUES ('server', '', 'signing key', 'gap_smCGK-SzkoBwiiu-MGN_lc8QoNTIPW8b23wl6Aw', '\x780c7ea89f3adec42bea6c09d9a435ccdf9b18ffc56e40905b77ea534b875aed33a8e1ca2e5d021d4f7ba28bb9e8dc7b196b70b0a1ba7a9f731aeb51f76add7b3a5f38df9a7413359b1202bcee4341b28ce7434f6cd33e68771db30ea92f39318305639a6b2aa581');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', 'OtMU-tdvi7nXFntjg8OkeWDtcwOGIBhSa25uMt7y1eM', '\xa92c0ab86215bdc4022bf0bfa5b2fb42a603d934cea51baa6bca715e930f37b3477d10f4a385e341879dd6d4b8379209423c90aa09bbec6d82b3d8d0e62174cdef0043f051eb3dfa093c19de9a64e31c3a57fb601675b00f528e8a8ea6a618188c50641c8b3bec00a27fc5fb1a897009dc9f966e3b1db0c8f033b0c8f192e17e3c036ed1aaaddb37');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', 'dFcYKx5qhWDgvLWPlFOCy1FArfcNQgZjJqNNGfBgfXY', '\x23cb25b9b4784381cce0aa2a2ffb4125c2c5daeb9d15ccdb1150ea1861401563577189a649d7f87efe7b3344ab7a6fc4d721ffefdd8588796c30e484170ca052772176a2e5f747591efc352086dd0ceac5ea142640b780ea349aa35f1d14fd7aed7dc8c82e08849c75ca3dabc0f750aee1ebf62c79751b56267e580182269e45627aa5eb8aa61fb8');
INSERT INTO public.sealed VALUES ('server', '', 'signing key', 'i7aQ4N6KntySJ8afT5uPZf9EmrCYRE5rfYjUEV35EBg', '\x0e906ad751389c0ab228e914e7da007f45a785d48a630f8f26559fc70c2db601da46b07eeb27103c7cc7772ed8fcafc8fb96cb93842610a92d694df1440b6dee49879e306ba8a6d410824ca3c9cb96f4d225d7c8608f1f54317ec828cf98e03dd49259ed53944d04');
INSERT INTO public.sealed VALUES ('server', '', 'index', 'signing keys', '\xdcf572da97f9ca38b0520844dc5719541441206b5cd30a2ccc7a09ff5c972f83c339c1163c5bc190d0c3842a12e084e4e0ce4c250257f4a35731001f970e7b5c7aba1977f2f81d6d3bd2639daf92b904ad513a406c2faff883a9f9675e62f861ad05011ac2050591991d23671f334df67d651c6e52b0cd1068e68e3d57a52d5e3eef50972a9a3f75d1108e3dbfd79a1c6613e9627fb04afec51ad255432bd92ac93825728c6230e0781b0bce75fa1617bb63053e3333ee67c2d87be3da3e0742089f1e38b2f0f58d93');
INSERT INTO public.session VALUES ('54b5d756-7e90-40fe-bd2c-71652fda0312', '1ee3bfd4-c3a7-4a7e-ae4e-d09d64177fa0', '', 'registration', 1798883863098, 1798883863098, 0, '', '\xbbac1693a0c550509e59e595d77ef499700cd02b9cec1bd680c261e32d3e3bbd', 1798884763098, '\x', 0, '\x8ff59eafe4ca7aaef090bc1a8dff83a4d7e232a1ad059ad41e1bd7f346a9ad98', '\x6e830340bb389083607fcb7456b7b3190d1a0aec0bd69a8b1737eeb555486ca4', '\x', '\x', 0, 0);
INSERT INTO public.session VALUES ('4b3cc39c-0ab6-46b1-abdd-dd2b0d9e4c25', '113dc54a-91ee-4b3f-affb-5682967bef68', '200b2b20-a1a5-4df4-a56f-23b5766a7f35', 'registration', 1798883863400, 1798883863495, 0, '', '\x8151c8f463bd6242a8aaa6eeca2dcc8c6b530fe6df344913a0de01c1ffe62aa5', 1798884764641, '\x364646ae9d4225ec4d9a3916564c14158954de88029a6246d643b784d5b368ef', 1798884763400, '\x67b71066915a1dc1849674add4c6a500939eab94b5363747a6dc7a34e157c2a8', '\x391db5dafe844086d4e30b618cb751c3a150936a877b7372b285f87a043f317f', '\x0f9805cf5af87df377e2857a4ed38c7d4b99c6455dbf626eb0e5786f5e33c578', '\xc7027426f88a18fffb15398f026f12e84c33e505389f1c7f105cf1edebc44673', 0, 0);
INSERT INTO public.ticket VALUES ('OtMU-tdvi7nXFntjg8OkeWDtcwOGIBhSa25uMt7y1eM', 1798970263098);
INSERT INTO public.ticket VALUES ('dFcYKx5qhWDgvLWPlFOCy1FArfcNQgZjJqNNGfBgfXY', 1798970263400);
ALTER TABLE ONLY public.account
    ADD CONSTRAINT account_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.anchor
    ADD CONSTRAINT anchor_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.attempt
    ADD CONSTRAINT attempt_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.biod_version
    ADD CONSTRAINT biod_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.challenge
    ADD CONSTRAINT challenge_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.handle
    ADD CONSTRAINT handle_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.probe
    ADD CONSTRAINT probe_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sealed
    ADD CONSTRAINT sealed_pkey PRIMARY KEY ("user", uid, kind, name);
ALTER TABLE ONLY public.session
    ADD CONSTRAINT session_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ticket
    ADD CONSTRAINT ticket_pkey PRIMARY KEY (name);
CREATE INDEX attempt_by_age ON public.attempt USING btree (last);
CREATE INDEX audit_by_time ON public.audit USING btree ("time");
CREATE INDEX audit_by_user ON public.audit USING btree ("user", "time");
CREATE INDEX audit_forgotten ON public.audit USING btree ("user", "time") WHERE (type = 'user_forgotten'::text);
CREATE INDEX challenge_by_age ON public.challenge USING btree (expires);
CREATE INDEX handle_by_account ON public.handle USING btree (account);
CREATE INDEX outbox_by_turn ON public.outbox USING btree (due);
CREATE INDEX session_by_account ON public.session USING btree (account, ended);
CREATE INDEX session_by_age ON public.session USING btree (ended, lasting, used);
CREATE INDEX ticket_by_age ON public.ticket USING btree (expires);
