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
INSERT INTO public.account VALUES ('2709df4b-2bc0-4101-bb0f-b9bd7937394a', 1799100559699, 0);
INSERT INTO public.account VALUES ('ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', 1799100559912, 0);
INSERT INTO public.anchor VALUES ('key check', '\xe4cb2958e84b58b9603f7caf0e7bbfa23c6cef1312f89e770a121bfce63e5ab76d4aff0152101813');
INSERT INTO public.anchor VALUES ('audit head', '\xbb7ebe69baca5c4d93d6a7b01f7ac0dbe315902fc1973fd3b3851b4c04398f9a0586dfac8a6a3b7bb72bb179c7a303d828cca219fa6032dc29dbfec6e4edb14d');
INSERT INTO public.attempt VALUES ('\x84aa85147f82e5d45530757e2c97c64769cd13dc334d6dbd952f6069534b7aa9', 1799100559845, '1799100559845');
INSERT INTO public.attempt VALUES ('\x0d09489f06f664d0d23be170b175a8f394ed8d9dbb97542f61c32b90299e7481', 1799100559912, '1799100559912');
INSERT INTO public.attempt VALUES ('\xc891644a47c002ed90b732b12c07c0b1bffe57fe3853e228d612b62e978979d1', 1799100559935, '1799100559935');
INSERT INTO public.audit VALUES (1, 1799100559702, 'account_created', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', '\x9f3a12fcfe150e9ce42b1b0b3a1ba5a68cf175101c9fdd5709788feb2804922b9293bce0c51006b50dfa34998afdf9297c56e893ce257a7f8bb69511f1146c284ea2711ad576272c1a51aa21c928a3bbaf21276a23f6910611b6d4b52a462df9758afbc5c1a8');
INSERT INTO public.audit VALUES (2, 1799100559703, 'login_succeeded', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', '\xcb78bc8da89caf4abc102e5a969d9154f7c476862331b602b0d534465d5a54eceda64a0720dbd0aea7b5b17a8f5bbf87aff039656c65fe165a4ae97c625c398c3645c3166fe40d4a13c2ef4852f42dfb202777878a0685d977d3325b446a01dc5f3486b5a4859a887700be01743e1624f327f2fb7e6636f7fdefafae5088b9c8d19b780924685d6771d34cce5fd0adf8aa9d0ebe');
INSERT INTO public.audit VALUES (3, 1799100559847, 'session_revoked', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', '\xaaf5e8a0958ccf191637077664cc66dfaba6d0294131aac098a33017f3da738324147050fd9d43bbcd7e93addb55db48fb74f4f1108b5dcc7bd99aa8247a4ddca04e551487263d51db05712def8f6ec35c422b687108f1a27b927c4684d42f5dfff4ea5b53332ba9a2f9b38836daf49c71cf9af23826905775704e8ed75e7732720653a982f9b15b43014db3ec');
INSERT INTO public.audit VALUES (4, 1799100559847, 'password_changed', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', '\x7020fd5093631940022fb7d670d20e4bf0cdf649a1d97ef760ec7d0630aa64e8261b88373b706de2392da0c786ca79ea2e7c2bead9bf339fc10617be44cdb0dab066b7bda7426536a8b3e0e7dffa5394a6eeecc55138bcc5f22bb771b25693');
INSERT INTO public.audit VALUES (5, 1799100559848, 'login_succeeded', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', '\x14dba0bf5534234bbe524b86b1eda27c24778309ad6ec4f3d35f2852fa3a1d3804b4627e5a4da9fbaff3a5344662081b7aa74174515eeebb3316a8bdff8681f9d5edecfe468bdfe0b2a651bd6e54a7d0c4a0af21cff4ef2e89aa02c111d67f4d86efe12bbaf9103c0c6208a5edad5169efe1da20ba4fb167fc4f1f91a7b854fe61fb9e6696169f419a3cff120827ee265a69bda23ff24c');
INSERT INTO public.audit VALUES (6, 1799100559913, 'account_created', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\xcee20b9788f03a496727fdf22c599a8486357731409d4785a0606f0208b1a3e4a80e2de36535d66176463a0b2d661057ad247c3adcc40dc1dc42e134260e84cf6df7e7d433e5041199fff21b6532427e7d2f400ec2000e1b36347435d57505dae801ce939f9f1cc41b');
INSERT INTO public.audit VALUES (7, 1799100559914, 'link_requested', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\x1f471d31b1d7c273b673752d4335a90073a533d100c7146177381ebd85fb19240bca9ba4865c1c16e6deb0943914b241250ef6dd0ce6c983fa798ec5f149038efab72b4701546a5ec6702c7f8caf1419dd000f234e0dd757e8f49976a3ac2e92abd676ada39831');
INSERT INTO public.audit VALUES (8, 1799100559914, 'login_succeeded', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\xf74d7401100f254bfe6c880b8030e15184b84cd1042b1eec58e9ad1fdd75bc4e37f612304ba6badd30bd036d1bd6de26e0850ab29447a2c158bf3e8c61e959185206bd077e8afd27100aa7a8dff5c443bd4961be7ba8346fd6f384b8a81bfe039a7d09eb41698885d36e5e1d0f6da71a24ec7a5765c00495c6269e61ef3488b332a21a3d5a848390e2ef01c676ef6118556d47ea45a6815fd82cf6');
INSERT INTO public.audit VALUES (9, 1799100559927, 'email_verified', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\xc0475a9da6e67fea0d7ce3103411b1c2fa8f71df9a29859dc7c30b1e208e999ddb4591c203b659aac938f6811e0e63d60b540f0faa4f24b182d6aa86e597c83f553cd5f23852ecd7e8f2fc8b77d6fa52c428d67d09669852f3768add549ff5');
INSERT INTO public.audit VALUES (10, 1799100559936, 'provider_linked', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\x2df7acefff03400de65d43945bb88a395deae5a0317f0949760bc29073fc9f6deea4578b1eec4397bc98300f03829d5ccd96765af9910e1af785e345c5ef8715bc5187dfdb64ce2d797c8cd65d73a1fa818fe99dd0dfbd000e41051b49e5dc165ec955cc7b70');
INSERT INTO public.audit VALUES (11, 1799100559936, 'signed_out', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\x11bfcb66554ccfec33bda580a40a671a3250595b1c841b4dd8c9efb6c4a8dd930cff44740f4b4dc4ced13ff805ff16ef5d5defee21674795c0006e6b532defca595ec0b388af660102ba0070bc108908c6ffb2e1e06faed5a09bb24ea4ea6f866f3f089d96de72a72ec99d3dbafbb37b59d0b2c28dce08d82bc2125e1da8b4b9d2ca9cd6e16e44e99d8624902a');
INSERT INTO public.audit VALUES (12, 1799100559936, 'login_succeeded', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', '\xc02a896c70d873b93251582860d7c1fd88cb8d320e07d10e68918743635c635d91235d88a4ad58212b25618db57275e02164e3a27818bfcbdbdafa4e03e23a642b0aba5b5e4ade1491455f7bdf5073d715900505045958892dec733152d7d9c3020474f5750c3420a7a74fdaf27b793d926376329baf291ef58690310d353a630b9fb64370f3f15a73dfcc683bcdbb9fb1134554');
INSERT INTO public.audit VALUES (13, 1799100559967, 'account_invited', '', '', '\x11d897424f3fc84dbc96bb0e778ce1dbc93f508d9c2fa2b2a0d146ba55a0312f1668198be1cd9c216adee9a8210801e18183e55a698756c92d4dce5bbe3afa85a502692baffd99e570');
INSERT INTO public.biod_version VALUES (1);
INSERT INTO public.biod_version VALUES (2);
INSERT INTO public.biod_version VALUES (3);
INSERT INTO public.handle VALUES ('\xf8d6f9b3d5b4ed326d54f35eb0745b985d4c95e5e5c5dc4a82134f1056bf4ccb', '2709df4b-2bc0-4101-bb0f-b9bd7937394a');
INSERT INTO public.handle VALUES ('\x97d465d390828e47b2c9c92f6e7fee2785f13ab36d5fb932214cd49ecfb572e3', '2709df4b-2bc0-4101-bb0f-b9bd7937394a');
INSERT INTO public.handle VALUES ('\x313fcdf39a874a3669f002a1f54d26a7acf917d80f3b7761145740c527f403df', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9');
INSERT INTO public.handle VALUES ('\xe973a9ce0665bd9eebe40991b8ea3bb660f36235114c7ce83509fa5dc46113ac', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9');
INSERT INTO public.probe VALUES (1, '\x0c8f144e37fcb9631b0f2e4e859c8584');
INSERT INTO public.sealed VALUES ('server', '', 'index', 'key', '\x37461d8b7a3df2d2a45431ab6f7285fba88bb7c21f28d61bc4bdef83549eec57adeeca7db243978972bbda08252ee4aa078efcb6a4b1c55002bb0bee1f86be6c647c7310e6aa957c');
INSERT INTO public.sealed VALUES ('server', '', 'index', 'upgraded', '\x6a2aaf18b8ec344c06c3bcbf7a36419b3aef6c39c14e69167a7ea173aed02e4e21274e2dc955b566cd1375b281a7c6daa039727034');
INSERT INTO public.sealed VALUES ('2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', 'audit', 'key', '\x4736575de8bde9a38779bf0277d611a740167f9892f821546dc5e78fa75602fb832efd4a2bb7137c8ecae8365e9cf6163f881d0b1f541709167d2c1a361cf99466fac7e6d4f4c552');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', '0rJe060qmL6pjkU8KG7BVMecoxmvak2lxCf5NczyVww', '\x7b0704ef6c177123fa9d788a5805c1382ba05a630064b867b58ff360676899338788ac301a8bcf4cd1887e95a832150a14a89996d3f00c0e21792222c8ff7b33c3803894cf24087ef1b197cd094304ad');
INSERT INTO public.sealed VALUES ('server', '', 'ticket', 'RmDpXBwxRaQrO6hSCRYJRnxHUjdgpltBvpBY6dwl2sk', '\x78e2ef26c302854c5574d2aa09825e96f33bd2cc203457bd8ed7c6105f018a330049eaa8904ac20afd37dc6209c6c08593877f2903bee7a013163ca34a3836017396f1c853e1edb5978c8d5eab17859154561e42510ed6a2fa33f588e457cdc61bff376fcd7e52');
INSERT INTO public.sealed VALUES ('2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', 'account', 'credentials', '\xbe5c194989f26ecab1106c7a0720fd7831d5165d23b162ff66d3ce2623f6a5f8115129c872adb2963f1f4e85625022a46a20b8d951db178d3a0e48fcc59d2e3f6d3b0e1d82ee7073446008b67ae3a95920ee9a3be8d56e510614a90fcadb775792ba0b9e1a888ce4c2eeaf574ce5c7b7cde020e03e042ccf35efa227b14573a8391167d7957529f2db36b9ee45c4ba78e26cf655651e524ba8bffdebb70ca3643d12054828fe64da50dacaf768aef4d8400daa34a21b5b4a7ac58d0af33b53a68a6904c103d24621de6800f4d6d3d0acc2e7bdc896bca5589e89e2615c69f0e50d06fee532feb7c92c43c187daf159231c086d942e826031ee82c61f172057d8651ed947c4b4588b520160af1bc1b0f0f75760af4d829b1c7e072d3f9550a41174');
INSERT INTO public.sealed VALUES ('2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', 'account', 'user', '\x812fad81639fac87f6a2cebc1e05e5099bbeb846d8df3091d5adac6b2bb8daa2de14aee73a9b11cf9fa2bfd413f480407666f619df97b983c141c3a217d709cf6e5f235a978b2481c374ce0a7493ca61f2d965b8b3bfa94b530ccf622ff21ccb7144c4e13956c06947ae57e4761ad517f7aed472db8a7862bfb1037c9eb4e7a3d696d9ffdd86fb8c50bd8a76a0a6196074e922aa671aab72d8af70da3f053e8640ff11c0c3cf5ed7a0895e60ab3d25100d6abf8fb6e8001b2a63d37fc7dedcdbc1c054992bc5daa6b8017d8421f773d50ac2252668f9f3b25f02ae5ecc12a32414bfe0ac7d55bc30617bcbf3666a4e086197a47a37c28109b60bb331f2f3b26c46cf6b38394c5c64e4ddbf4ce9a788aeab774d6209ea1d8039c574acf7');
INSERT INTO public.sealed VALUES ('ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', 'audit', 'key', '\x1b7ffdbaca5fb6c7810d7def4302b5753390b7a13df0d49852660e5c82c3b7f0b1f485e55688584be9000d8bc451e33df0ef9a8ede3dc2bcb494917e1687e7314b0d54804a02858e');
INSERT INTO public.sealed VALUES ('ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', 'account', 'credentials', '\x5966a0b047f59dc2419d6e0a92b54dac16f72b52b6028b57e68ba43c956b1d754160e445ec0994ed496c1dad308a6e97c16f051e1406d60c7cde05ac050149588162febe220a3e41adf761ef75e626263a8fed10bda6c8efa570c074a79fdd490f48e18f6bb10a00f68e6dad1e4978f3ec1fa801813f9b333b2ddc9a5ee8211a61d8b98e0ef3ab0231becd614ecb6b7f46474cb2ddce23376453d6ce6003ae18984f8f8f22924f2d5f0070f2493846792d13752a77c9733d41a8b90978ddabeefe497b6252faf30bc7ce71907e11708eb03842a2a598ee5f6d73763474a283a79d39c4e9c25d04a0bb0e11dda3b668e8bba08a9f27c5f246fd97a1c35e5c046adb01e07a1e2cde7e44ebd5af53cfc490210fd57369f5340cfc9eda4bfd8b9a538e');
INSERT INTO public.sealed VALUES ('ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', 'account', 'user', '\x2939345e927d2bd180c222587065d8781acb1dd58fc7f72b1bc037f99c46e751c0f3a030d214ef667c68b0c553221d5c4b8638f572ed1e412bc14686ff0c1e7f8fdc2950e04f8d80c1a75ea8896c0add89df2ca2f2e26be35957f15acfcc65e551ad0123c772bc8c9ffc6cb6aaa3953c3507990be87678623402a606f1e16e6a808a1809a32fd2bd7a8a537b03d8561f44d1e4c52090bd1c85ea980f12d7690796dfdbabde3d4f2a7805409afc90c330081539db3ff19766263811dbf0d5f2701b7d872a70295d47b066f74752997760621996b5ee2dc1b3591a22cec6085bae3afe1a0bb2c81b7f11e9784d3a2f7887477f0927253a694be4f9b60ac05cf32ab3619f3d1ba9e4e1b10f0883c08239bfbcb3673ab14fb4cc166333809cb2b4051f71266169b6f743fed8');
INSERT INTO public.session VALUES ('74b3f9f0-d623-4dcd-be2c-34cbee6d8de8', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', 'password', 1799100559845, 1799100559845, 0, '', '\x0401f088a3bc24e95cd3903044bae6a1251d80baaa10a097392b977fec8f7662', 1799101459845, '\x', 0, '\xaccb1e4edac28569d09ab80e4f98229e127b114edbafeae34e65fd33af3f4e1a', '\x73ab7dac55f5d85e79308af9d901438056c41c172e6ff5ce0370023861bd0b16', '\x', '\x', 0, 0);
INSERT INTO public.session VALUES ('21248cb3-436c-4146-905c-17b4c08f1948', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', 'staff', 1799100559935, 1799100559935, 0, '', '\x5b678783975e126ae2a38e84539c8dbc3768d26cd7a17b176582b8ecf2964287', 1801692559935, '\x', 0, '\x', '\x', '\x', '\x', 23, 0);
INSERT INTO public.session VALUES ('f8d5860d-40f3-43ee-bcb2-1fdc1d391966', 'ac910b95-713a-4e5c-b673-c0dbe9cc4ad9', '', 'registration', 1799100559912, 1799100559930, 1799100559935, 'signedOut', '\x38cfd3cd0d16eccc8616b976236d33dc798de24a838707e8a593d06c86ddc100', 1799101459912, '\x', 0, '\x025076f5dc6164c40373e255f5952a1222b1aa43ab4da53f57b139e9ec9ca820', '\x98bfe637885fc145edd7bcfd6a0dd12637cf33b8b9e5ee2dcc7ee91584626f40', '\x', '\x', 0, 0);
INSERT INTO public.session VALUES ('6e8caef0-7bcc-4c27-8bd1-75b33a4b84f9', '2709df4b-2bc0-4101-bb0f-b9bd7937394a', '', 'staff', 1799100559699, 1799100559845, 1799100559845, 'revoked', '\xf7c6311ab0be231f6cc62a62c4a57d6192b98cec439ddbf7b6db5cba30af36f4', 1801692559699, '\x', 0, '\x', '\x', '\x', '\x', 699, 0);
INSERT INTO public.ticket VALUES ('0rJe060qmL6pjkU8KG7BVMecoxmvak2lxCf5NczyVww', 1799705359965);
INSERT INTO public.ticket VALUES ('RmDpXBwxRaQrO6hSCRYJRnxHUjdgpltBvpBY6dwl2sk', 1799705359965);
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
